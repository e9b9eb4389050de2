"""`mlx report`: a run as one web page, for someone who does not have mlx.

run -> `dossier` (what to say, from `verdict`, `provenance`, `evidence`, `reasons` and
`abilities`, by leave of `discretion`) -> `page` (how it looks: `pictures`, `chart`, style.css).
"""
