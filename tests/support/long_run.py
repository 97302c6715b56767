"""A three-step run over the example files, in the long Markdown of a hosted model."""

from tests.support.shared import ROOT

ATTACHMENT_PATHS = [ROOT / "examples/handbook.md", ROOT / "examples/sales.csv"]
CODE = "def compute_bonus(sales: float) -> float:\n    return round(sales * 0.04, 2)\n"
LONG_RUN = {
    "question": "What bonus does Amara earn, and how long do her customers have to return a bicycle?",
    "steps": [
        {
            "thought": "I need two things:\n\n1. **Her sales**, from `sales`\n2. **The handbook**",
            "calls": [
                {
                    "tool": "sql",
                    "input": "SELECT salesperson, sum(amount) AS total FROM sales "
                    "WHERE salesperson = 'Amara' GROUP BY 1",
                }
            ],
        },
        {
            "thought": "I have her total. Next I'll look up the *bonus rate* and the rule on returns.",
            "calls": [
                {"tool": "documents", "input": "sales bonus"},
                {"tool": "documents", "input": "return"},
            ],
        },
        {
            "thought": "The bonus is 4% of sales, so I'll compute $b = 0.04\\,s$ exactly.",
            "calls": [{"tool": "calculator", "input": "11097 * 0.04"}],
        },
    ],
    "answer": f"""Amara earns a bonus of **$443.88**, and customers may return a bicycle within **45 days**.

| Item | Value | Why |
|---|---:|---|
| Her sales | $11,097.00 | The sum of her orders |
| Her bonus | $443.88 | 4% of sales, paid on 15 April |

### How it is worked out

$$\\text{{bonus}} = 11097 \\times \\frac{{4}}{{100}} = 443.88$$

```python
{CODE}```

- [x] Check the sales figures
- [ ] Tell payroll

> Only an unused bicycle can be returned.

Would you like me to draft the note to payroll?""",
    "baseline_answer": """I can't see your records. Customers may usually return a bicycle within **30 days**.

| Scheme | Typical bonus |
|---|---|
| Flat rate | 2–5% of sales |
| Tiered | Up to 10% above target |

### What I'd suggest

1. **Look up** her sales.
2. **Check the handbook** for the rate.
3. **Ask payroll** when it is paid.

If you paste the figures, I can work out the amount.""",
}
