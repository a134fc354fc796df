"""One colour per cluster, the same in charts, pages and the terminal."""

# Okabe and Ito's six, then each colour as far as possible from those before it, under normal
# vision and under all three kinds of colour blindness. Charts also number their clusters.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#663311"),
    *("#aacc77", "#554466", "#225544", "#eebbaa", "#995522", "#889955", "#8899ff"),
    *("#333388", "#886644", "#880033", "#99ccee", "#cccc55", "#ee7788"),
)


def cluster_colors(k: int) -> list[str]:
    return [PALETTE[cluster % len(PALETTE)] for cluster in range(k)]
