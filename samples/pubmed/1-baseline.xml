<?xml version="1.0" encoding="UTF-8"?>
<PubmedArticleSet>
  <PubmedArticle><MedlineCitation Status="MEDLINE">
    <PMID Version="1">1</PMID>
    <Article>
      <Journal><JournalIssue><PubDate><Year>2024</Year></PubDate></JournalIssue><Title>Journal of Samples</Title></Journal>
      <ArticleTitle>Light and <i>Chlorella</i>.</ArticleTitle>
      <Abstract><AbstractText Label="RESULTS">Growth doubled at 10<sup>3</sup> lux.</AbstractText></Abstract>
      <AuthorList><Author><LastName>Author 1</LastName></Author><Author><CollectiveName>Sample Group</CollectiveName></Author></AuthorList>
      <GrantList CompleteYN="Y"><Grant><GrantID>G-1</GrantID><Acronym>SF</Acronym><Agency>Sample Fund</Agency><Country>Sweden</Country></Grant></GrantList>
    </Article>
    <ChemicalList><Chemical><RegistryNumber>0</RegistryNumber><NameOfSubstance UI="D000001">Pigments</NameOfSubstance></Chemical></ChemicalList>
    <MeshHeadingList><MeshHeading><DescriptorName MajorTopicYN="Y">Light</DescriptorName></MeshHeading></MeshHeadingList>
  </MedlineCitation></PubmedArticle>
  <PubmedArticle><MedlineCitation Status="MEDLINE">
    <PMID Version="1">2</PMID>
    <Article>
      <Journal><JournalIssue><PubDate><Year>2024</Year></PubDate></JournalIssue><Title>Journal of Samples</Title></Journal>
      <ArticleTitle>A withdrawn note.</ArticleTitle>
      <Abstract><AbstractText Label="RESULTS">Growth doubled at 10<sup>3</sup> lux.</AbstractText></Abstract>
      <AuthorList><Author><LastName>Author 2</LastName></Author><Author><CollectiveName>Sample Group</CollectiveName></Author></AuthorList>
    </Article>
    <MeshHeadingList><MeshHeading><DescriptorName MajorTopicYN="Y">Light</DescriptorName></MeshHeading></MeshHeadingList>
  </MedlineCitation></PubmedArticle>
  <PubmedArticle><MedlineCitation Status="MEDLINE">
    <PMID Version="1">3</PMID>
    <Article>
      <Journal><JournalIssue><PubDate><MedlineDate>2024 Dec-2025 Jan</MedlineDate></PubDate></JournalIssue><Title>Journal of Samples</Title></Journal>
      <ArticleTitle>Salt and growth.</ArticleTitle>
      <Abstract><AbstractText Label="RESULTS">Growth doubled at 10<sup>3</sup> lux.</AbstractText></Abstract>
      <AuthorList><Author><LastName>Author 3</LastName></Author><Author><CollectiveName>Sample Group</CollectiveName></Author></AuthorList>
    </Article>
    <MeshHeadingList><MeshHeading><DescriptorName MajorTopicYN="Y">Salts</DescriptorName></MeshHeading></MeshHeadingList>
  </MedlineCitation></PubmedArticle>
</PubmedArticleSet>
