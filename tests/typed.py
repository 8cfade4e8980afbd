"""Small graphs with types, relations, amounts and times, and labels that depend on one of them."""

import numpy as np
import pandas as pd


def payments(count=300, rows=2400, seed=0):
    """Random edges. Each label column of the nodes follows from one thing about them."""
    random = np.random.default_rng(seed)
    pairs = random.permutation(np.stack(np.triu_indices(count, 1), axis=1))[:rows]
    source, target = random.permuted(pairs, axis=1).T
    edges = pd.DataFrame(
        {
            "source": source,
            "target": target,
            "kind": random.choice(["gift", "loan"], rows),
            "amount": random.integers(-10, 11, rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(rows) // 4, "D"),
        }
    )

    def total(ends, values):
        return np.bincount(ends, values, count)

    def sign(balance):
        return np.where(np.abs(balance) < 2, None, np.where(balance > 0, "up", "down"))

    is_gift = np.where(edges["kind"] == "gift", 1, -1)
    nodes = pd.DataFrame(
        {
            "id": np.arange(count),
            "by_direction": sign(total(target, None) - total(source, None)),
            "by_relation": sign(total(target, is_gift) + total(source, is_gift)),
            "by_amount": sign(total(target, edges["amount"]) / 3),
            "age": random.normal(40, 9, count).round(1),
        }
    )
    return edges, nodes


def shop(users=150, items=60, seed=0):
    """Users buy mostly one genre. Both types are numbered from 0, and only items have features."""
    random = np.random.default_rng(seed)
    genres = np.array(["jazz", "rock", "folk"])
    user = np.arange(users).repeat(5)
    genre = np.where(random.random(len(user)) < 0.9, user % 3, random.integers(3, size=len(user)))
    item = 3 * random.integers(items // 3, size=len(user)) + genre
    bought = pd.DataFrame(
        {"user_id": user, "item_id": item, "stars": random.integers(1, 6, len(user))}
    )
    people = pd.DataFrame({"user_id": np.arange(users), "taste": genres[np.arange(users) % 3]})
    goods = pd.DataFrame(
        {
            "id": np.arange(items),
            "genre": genres[np.arange(items) % 3],
            "price": np.arange(items) + 0.5,
        }
    )
    knows = pd.DataFrame(random.integers(users, size=(users, 2)), columns=["source", "target"])
    return {"bought": bought, "knows": knows, "users": people, "items": goods}


def shop_files(folder, **changed):
    """The `data` section for those tables, saved as CSV."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {}
    for name, table in (shop() | changed).items():
        paths[name] = str(folder / f"{name}.csv")
        table.to_csv(paths[name], index=False)
    return {
        "relations": {
            "bought": {"source": paths["bought"], "between": ["user", "item"]},
            "knows": {"source": paths["knows"], "between": ["user", "user"]},
        },
        "types": {
            "user": {"nodes": paths["users"], "target": "taste"},
            "item": {"nodes": paths["items"], "features": ["genre", "price"]},
        },
    }


def growing(count=160, seed=0):
    """Nodes join one a day, and link to earlier ones. Old nodes also go on meeting."""
    random = np.random.default_rng(seed)
    day = np.arange(2, count).repeat(6)
    source = np.where(np.arange(len(day)) % 2, day, random.integers(day))
    target = random.integers(day)
    edges = pd.DataFrame(
        {"source": source, "target": target, "day": day, "amount": random.normal(size=len(day))}
    )
    nodes = pd.DataFrame(
        {
            "id": np.arange(count),
            "joined": np.arange(count),
            "team": random.choice(["red", "blue"], count),
            "city": random.choice(["Oslo", "Lima"], count),
            "age": random.normal(40, 9, count),
        }
    )
    return edges[source != target].reset_index(drop=True), nodes
