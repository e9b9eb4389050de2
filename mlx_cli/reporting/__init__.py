"""`mlx report`: a run as one web page, for someone who does not have mlx.

run -> `dossier` (what to say, from `verdict`, `provenance` and `evidence`, by leave of
`discretion`) -> `page` (how it looks, with `pictures`, `chart` and style.css).
"""
