<?xml version="1.0" encoding="UTF-8"?>
<PubmedArticleSet>
  <PubmedArticle><MedlineCitation Status="MEDLINE">
    <PMID Version="1">3</PMID>
    <Article>
      <Journal><JournalIssue><PubDate><MedlineDate>2024 Dec-2025 Jan</MedlineDate></PubDate></JournalIssue><Title>Journal of Samples</Title></Journal>
      <ArticleTitle>Salt, light and growth.</ArticleTitle>
      <Abstract><AbstractText Label="RESULTS">Growth doubled at 10<sup>3</sup> lux.</AbstractText></Abstract>
      <AuthorList><Author><LastName>Author 3</LastName></Author><Author><CollectiveName>Sample Group</CollectiveName></Author></AuthorList>
    </Article>
    <MeshHeadingList><MeshHeading><DescriptorName MajorTopicYN="Y">Light</DescriptorName></MeshHeading></MeshHeadingList>
  </MedlineCitation></PubmedArticle>
  <DeleteCitation><PMID Version="1">2</PMID></DeleteCitation>
</PubmedArticleSet>
