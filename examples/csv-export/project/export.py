import csv
import io

COLUMNS = ["id", "name"]


def to_csv(customers):
    out = io.StringIO()
    writer = csv.DictWriter(out, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(customers)
    return out.getvalue()
