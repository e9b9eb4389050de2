"""Fraud rings as an analyst would look for them: count pairs in pandas, then Louvain."""

import json
import sys

import networkx as nx
import pandas as pd

rows = pd.read_csv(sys.argv[1], dtype=str).drop_duplicates(["case", "person"])
busy = rows.groupby("person")["case"].transform("size")
rows = rows[busy.between(2, 30)]  # Leave out the hubs.
pairs = rows.merge(rows, on="case").query("person_x < person_y")
links = pairs.groupby(["person_x", "person_y"]).size().rename("weight").reset_index()
graph = nx.from_pandas_edgelist(links[links.weight >= 2], "person_x", "person_y", "weight")
groups = [each for each in nx.community.louvain_communities(graph, seed=0) if len(each) >= 3]

rows["group"] = rows.person.map({person: at for at, each in enumerate(groups) for person in each})
rows = rows.dropna(subset="group").query("role not in ('passenger', 'occupant')")  # Families.
rows = rows[rows.groupby(["group", "case"]).person.transform("size") > 1]
roles = rows.groupby(["group", "person"]).role.nunique().groupby("group").mean()
cases = rows.groupby("group")["case"].nunique()
suspects = roles.index[(roles >= 1.5) & (cases >= 3)]
members = [[{"person": person} for person in groups[int(at)]] for at in suspects]
print(json.dumps({"rings": [{"members": each, "professionals": []} for each in members]}))
