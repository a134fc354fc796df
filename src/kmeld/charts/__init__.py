"""One definition a chart: tidy tables in, an Altair chart out."""
