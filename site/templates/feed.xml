{# The Atom feed of the newest releases. #}
<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>{{ config.name }}</title>
  <id>{{ base or "urn:cartex:exchange:" ~ (config.id or config.name) | urlencode }}</id>
  <link rel="self" href="{{ base }}feed.xml"/>
  <updated>{{ updated }}</updated>
  {% for release in releases %}
  <entry>
    <title>{{ release.card.name }} {{ release.coordinate.version }}</title>
    <id>urn:cartex:{{ release.coordinate.kind }}:{{ release.coordinate | string }}</id>
    <link href="{{ base }}{{ release.coordinate | page }}"/>
    <author><name>{{ release.coordinate.publisher }}</name></author>
    <updated>{{ release.report.signed_at }}</updated>
    <summary type="text">{{ release.card.description | truncate(1000) }}</summary>
  </entry>
  {% endfor %}
</feed>
