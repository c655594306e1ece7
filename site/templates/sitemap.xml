{# A sitemap, or an index of sitemaps. `outer` and `inner` are the names of its elements. #}
<?xml version="1.0" encoding="utf-8"?>
<{{ outer }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for address in addresses %}
<{{ inner }}><loc>{{ address }}</loc></{{ inner }}>
{% endfor %}
</{{ outer }}>
