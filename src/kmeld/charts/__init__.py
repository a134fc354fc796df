"""A file for each chart: a tidy table in, a Vega-Lite specification out."""
