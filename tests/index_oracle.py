"""The index's rules by brute force, one operation at a time, sharing no code with the golden model."""

from fractions import Fraction

SETTINGS = ("threshold", "learn_threshold", "accept", "radius", "margin")


class Oracle:
    def __init__(self, config):
        self.config = config
        self.held = {}
        self.written_at, self.writes, self.protected_until = {}, 0, 0
        self.now = {key: getattr(config, key) for key in SETTINGS} | {"accept": int(config.accept == "query")}
        self.maximum = dict(
            zip(SETTINGS, (100, 100, 1, config.radius, 100 * bool(config.margin)), strict=True)
        )
        self.now |= {"top_k": config.top_k, "quorum": config.quorum}

    def run(self, record):
        answer = {"status": "invalid", "name": -1, "matches": [], "label": 0, "context": 0, "features": []}
        answer |= {"taught": 0, "agreement": 0, "replaced": False}
        op, name = str(record["op"]), record.get("name")
        if op == "clear":
            self.held = {}
            answer["status"] = "done"
        elif op == "protect" and self.config.when_full == "replace":
            self.protected_until = self.writes
            answer["status"] = "done"
        elif op == "oldest" and record["value"] < len(self.replaceable()):
            answer |= {"status": "done", "name": self.replaceable()[record["value"]]}
        elif op.startswith("set_") and self.can_set(op[4:], record["value"]):
            self.now[op[4:]] = record["value"]
            answer["status"] = "done"
        elif op == "forget" and name in self.held:
            del self.held[name]
            answer["status"] = "done"
        elif op == "read" and name in self.held:
            answer |= {"status": "done", **self.held[name]}
        elif "features" in record:
            answer |= self.with_pattern(op, record)
        return {"rival": 0 if self.config.witnesses else answer["label"]} | answer

    def replaceable(self):
        unprotected = [name for name in self.held if self.written_at[name] > self.protected_until]
        return sorted(unprotected, key=self.written_at.get) if self.config.when_full == "replace" else []

    def can_set(self, key, value):
        if key == "top_k":
            return self.config.top_k > 1 and 1 <= value <= self.config.top_k
        if key == "quorum":
            return self.config.witnesses > 0 and value <= self.config.witnesses
        return value <= self.maximum[key]

    def with_pattern(self, op, record):
        config, features = self.config, record["features"]
        entry = {"label": record.get("label", 0), "context": record.get("context", 0)}
        entry["taught"] = int(config.taught_bit and (op == "teach" or record.get("taught", False)))
        if config.regions > 1:
            malformed = len(features) > config.regions
            entry["features"] = features + [None] * (config.regions - len(features))
        else:
            malformed = None in features
            entry["features"] = list(dict.fromkeys(features))
        if (
            malformed
            or any(feature is not None and feature >= config.columns for feature in features)
            or self.size(entry) > config.max_features
            or entry["context"] >= 2**config.context_bits
            or (op != "query" and (self.size(entry) == 0 or entry["label"] >= 2**config.label_bits))
            or (op == "teach" and config.label_bits == 0)
            or (op == "restore" and (record["name"] >= config.names or record["name"] in self.held))
        ):
            return {}
        if op in ("store", "restore"):
            return self.store(entry, record.get("name"))
        return self.search(op, entry)

    @staticmethod
    def size(entry):
        return sum(feature is not None for feature in entry["features"])

    def store(self, entry, name=None):
        config = self.config
        if name is None:
            name = min(set(range(config.names)) - set(self.held), default=None)
        if name is None:
            name = next(iter(self.replaceable()), None)
        if name is None:
            return {"status": "full"}
        lane = [held for other, held in self.held.items() if other % config.lanes == name % config.lanes]
        if config.pooled and sum(map(self.size, [entry, *lane])) > config.postings // config.lanes:
            return {"status": "full"}
        replaced, self.held[name] = name in self.held, entry
        self.written_at[name] = self.writes = self.writes + 1
        return {"status": "stored", "name": name, "replaced": replaced}

    def score(self, query, stored):
        if query["context"] != stored["context"]:
            return 0
        if self.config.regions == 1:
            return len(set(query["features"]) & set(stored["features"]))
        pairs = zip(query["features"], stored["features"], strict=True)
        return sum(max(0, self.now["radius"] + 1 - abs(a - b)) for a, b in pairs if None not in (a, b))

    def search(self, op, query):
        config, now, held = self.config, self.now, self.held
        score = {name: self.score(query, entry) for name, entry in held.items()}

        def full(entry):
            return (now["radius"] + 1) * self.size(entry)

        def merit(name):
            union = full(query) + full(held[name]) - score[name]
            return Fraction(score[name], union) if config.rank == "jaccard" else score[name]

        def lead(name):
            return int(merit(name) * 2**config.similarity_bits) if config.rank == "jaccard" else score[name]

        def passes(name):
            threshold = now["learn_threshold" if op == "learn" else "threshold"]
            sides = [query] if now["accept"] else [query, held[name]]
            return all(100 * score[name] >= threshold * full(side) for side in sides)

        ranked = sorted((n for n in held if score[n]), key=lambda n: (-merit(n), self.size(held[n]), n))
        top = ranked[: now["top_k"]]
        lowest = min(score[name] for name in top) if len(top) == now["top_k"] else 0
        weights = {}
        for name in top:
            weights[held[name]["label"]] = weights.get(held[name]["label"], 0) + score[name] - lowest + 1
        answer = {"matches": [(n, score[n]) for n in top], "label": max(weights, key=weights.get, default=0)}

        same = sorted if config.regions == 1 else list
        copies = [
            n for n in sorted(held) if score[n] and same(held[n]["features"]) == same(query["features"])
        ]
        taught = bool(copies) and held[copies[0]].get("taught")
        if taught:
            answer |= {"label": held[copies[0]]["label"], "taught": 1}
        disputed = any(passes(n) and held[n]["label"] != held[top[0]]["label"] for n in top)
        if config.witnesses:
            heard = [held[n]["label"] for n in ranked[: config.witnesses]]
            answer["agreement"] = heard.count(answer["label"])
            answer["rival"] = next((label for label in heard if label != answer["label"]), answer["label"])
            disputed = answer["agreement"] < now["quorum"]

        accepted = bool(top) and passes(top[0])
        if accepted and now["margin"] and op != "learn":
            second = lead(ranked[1]) if len(ranked) > 1 else 0
            exact = score[top[0]] == full(query) == full(held[top[0]])
            accepted = exact or 100 * second <= (100 - now["margin"]) * lead(top[0])
        if op == "query" and not accepted:
            return answer | {"status": "unknown"}
        if op == "query" and disputed and not taught:
            return answer | {"status": "uncertain"}
        if accepted and (op != "teach" or answer["label"] == query["label"]):
            return answer | {"status": "identified", "name": top[0]}
        if op == "teach" and config.taught_bit and copies:
            held[copies[0]] |= {"label": query["label"], "taught": 1}
            return answer | {"status": "stored", "name": copies[0]}
        return answer | self.store(query)


def answers(results):
    """`Results` in the oracle's form."""
    arrays = (
        results.status,
        results.name,
        results.match_names,
        results.match_scores,
        results.label,
        results.context,
        results.taught,
        results.agreement,
        results.rival,
        results.replaced,
    )
    rows = zip(*(array.tolist() for array in arrays), results.patterns.tolist(), strict=True)
    return [
        {
            "status": status,
            "name": name,
            "matches": [(n, score) for n, score in zip(names, scores, strict=True) if (n, score) != (-1, 0)],
            "label": label,
            "context": context,
            "taught": taught,
            "agreement": agreement,
            "rival": rival,
            "replaced": replaced,
            "features": features,
        }
        for status, name, names, scores, label, context, taught, agreement, rival, replaced, features in rows
    ]
