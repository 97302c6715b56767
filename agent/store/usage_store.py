"""Queries on the `spending` table: the daily usage that quotas are checked against."""

from typing import NamedTuple

from sqlalchemy import func, select

from agent.store.database import Database
from agent.store.schema import spending
from agent.values import Usage


class DailyUsage(NamedTuple):
    """The tokens and US dollars used in one day."""

    tokens: int
    cost: float


class UsageStore:
    """The part of `Store` that accounts for tokens and cost."""

    database: Database

    def record_usage(self, owner: str, day: str, usage: Usage) -> None:
        """Add to an owner's daily usage atomically.

        Args:
            owner: The user to charge.
            day: The UTC date, as YYYY-MM-DD.
            usage: The tokens and cost to add. An unknown cost counts as 0.
        """
        amounts = {"tokens": usage.tokens, "cost": usage.cost or 0}
        statement = self.database.build_insert(spending).values(day=day, owner=owner, **amounts)
        incremented_values = {name: spending.c[name] + amount for name, amount in amounts.items()}
        with self.database.open_write_connection() as connection:
            connection.execute(
                statement.on_conflict_do_update(index_elements=["day", "owner"], set_=incremented_values)
            )

    def get_daily_usage(self, owner: str, day: str) -> tuple[DailyUsage, DailyUsage]:
        """Return one owner's usage and the total of all owners.

        Args:
            owner: The user whose usage is the first item.
            day: The UTC date, as YYYY-MM-DD.
        """
        column_sums = [func.sum(spending.c.tokens), func.sum(spending.c.cost)]
        query = select(
            *(column_sum.filter(spending.c.owner == owner) for column_sum in column_sums), *column_sums
        )
        with self.database.open_read_connection() as connection:
            row = [amount or 0 for amount in connection.execute(query.where(spending.c.day == day)).one()]
        return DailyUsage(int(row[0]), row[1]), DailyUsage(int(row[2]), row[3])
