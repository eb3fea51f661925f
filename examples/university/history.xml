<?xml version="1.0" encoding="UTF-8"?>
<history>
  <course code="rome" title="The Roman Republic">
    <result student="h1" mark="64"/>
    <result student="h2" mark="71"/>
  </course>
  <course code="silk" title="The Silk Roads">
    <result student="h1" mark="58"/>
  </course>
</history>
