"""Between a list of merges and ranks, where any two neighbours merge if they spell a token.

Under ranks, a token always forms from the same two parts, wherever it stands: nothing that merged
before crossed its edges, so it formed as it does alone. A list of just those pairs, in the order
of their ranks, therefore gives the same tokens.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

from ctok.formats.conversion import some
from ctok.spec.models import BPE

Pair = tuple[str, str]


def merges_from_ranks(ranks: Mapping[str, float]) -> dict[str, Pair]:
    """Return the parts of each token that merging can reach, lowest rank first."""
    pairs = ((token, _last_merge(token, ranks)) for token in sorted(ranks, key=ranks.__getitem__))
    return {token: pair for token, pair in pairs if pair}


def _last_merge(token: str, ranks: Mapping[str, float]) -> Pair | None:
    parts = list(token)
    joined = [ranks.get(left + right, math.inf) for left, right in pairwise(parts)]
    while len(parts) > 2 and (best := min(joined)) < math.inf:
        at = joined.index(best)
        parts[at] += parts.pop(at + 1)
        del joined[at]
        for near in range(max(at - 1, 0), min(at + 1, len(joined))):
            joined[near] = ranks.get(parts[near] + parts[near + 1], math.inf)
    return (parts[0], parts[1]) if len(parts) == 2 else None


def effective_merges(model: BPE) -> list[Pair]:
    """A repeated merge counts where it stands last."""
    return list(dict.fromkeys(reversed(list(model.pairs))))[::-1]


def rank_differences(
    listed: list[Pair], ranks: Mapping[str, float], implied: Mapping[str, Pair]
) -> list[str]:
    """Say how merging by ranks, which imply some merges, may differ from the listed merges."""
    changes = []
    order = [(ranks.get(left + right, math.inf), left + right) for left, right in listed]
    if late := [token for (before, _), (rank, token) in pairwise(order) if rank < before]:
        changes.append(f"the merges would run in another order, first those that make {some(late)}")
    known = set(listed)
    if unlisted := [token for token, pair in implied.items() if pair not in known]:
        changes.append(f"merges that are not in the list would make {some(unlisted)}")
    return changes
