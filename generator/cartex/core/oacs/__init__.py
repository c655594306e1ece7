"""OACS records, as the standard defines them and as `acs` really prints them."""
