"""Copy a corpus's train split into size-limited packs, for training on another machine.

Every pack is a corpus of its own. Classes take turns, so what does not fit is the surplus of the
largest ones.
"""

import argparse
import csv
import shutil
from pathlib import Path

from tools.training.corpus import Row, by_class, train_rows


def deal(corpus: Path, packs: int, limit_bytes: int) -> list[list[Row]]:
    queue = []
    for (kind, _), rows in by_class(train_rows(corpus)).items():
        class_bytes = 0
        for row in rows:
            size = (corpus / row["path"]).stat().st_size
            class_bytes += size
            queue.append((class_bytes * (kind == "speech"), size, row))
    dealt: list[list[Row]] = [[] for _ in range(packs)]
    used_bytes = [0] * packs
    for _, size, row in sorted(queue, key=lambda entry: entry[0]):
        emptiest = used_bytes.index(min(used_bytes))
        if used_bytes[emptiest] + size <= limit_bytes:
            dealt[emptiest].append(row)
            used_bytes[emptiest] += size
    return dealt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("packs", type=Path, nargs="+", help="folders to create")
    parser.add_argument("--mib", type=float, default=58, help="size limit of each pack")
    args = parser.parse_args()
    dealt = deal(args.corpus, len(args.packs), int(args.mib * 2**20))
    for pack, rows in zip(args.packs, dealt, strict=True):
        for row in rows:
            (pack / row["path"]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(args.corpus / row["path"], pack / row["path"])
        with open(pack / "manifest.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        print(f"{pack}: {len(rows)} files, {sum(float(r['seconds']) for r in rows) / 60:.0f} min")


if __name__ == "__main__":
    main()
