<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>{{ config.name }}</title>
  <id>{{ base or "urn:cartex:exchange:" ~ (config.id or config.name) | urlencode }}</id>
  <link rel="self" href="{{ base }}feed.xml"/>
  <updated>{{ updated }}</updated>
  {% for listing in listings %}
  <entry>
    <title>{{ listing.card.name }} {{ listing.at.version }}</title>
    <id>urn:cartex:{{ listing.at.kind }}:{{ listing.at | string }}</id>
    <link href="{{ base }}{{ listing.at | page }}"/>
    <author><name>{{ listing.at.publisher }}</name></author>
    <updated>{{ listing.report.signed_at }}</updated>
    <summary type="text">{{ listing.card.description | truncate(1000) }}</summary>
  </entry>
  {% endfor %}
</feed>
