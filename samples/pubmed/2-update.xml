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
  </MedlineCitation><PubmedData>
    <ReferenceList>
      <Reference>
        <Citation>Author 1. Light and <i>Chlorella</i>. 2024.</Citation>
        <ArticleIdList><ArticleId IdType="doi">10.0000/sample.1</ArticleId><ArticleId IdType="pubmed">1</ArticleId></ArticleIdList>
      </Reference>
      <ReferenceList><Title>Further reading</Title><Reference><Citation>A handbook of salts. 1999.</Citation></Reference></ReferenceList>
    </ReferenceList>
  </PubmedData></PubmedArticle>
  <PubmedBookArticle><BookDocument>
    <PMID Version="1">4</PMID>
    <Book><Publisher><PublisherName>Sample Press</PublisherName></Publisher><BookTitle>Algae</BookTitle><PubDate><Year>2025</Year></PubDate></Book>
    <GrantList><Grant><Agency>Sample Fund</Agency></Grant></GrantList>
    <ReferenceList><Reference><Citation>Author 1. 2024.</Citation><ArticleIdList><ArticleId>1</ArticleId></ArticleIdList></Reference></ReferenceList>
  </BookDocument></PubmedBookArticle>
  <DeleteCitation><PMID Version="1">2</PMID></DeleteCitation>
</PubmedArticleSet>
