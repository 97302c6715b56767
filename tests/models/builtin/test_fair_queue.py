"""The order in which requests get a slot."""

from agent.models.builtin.fair_queue import FairQueue


def test_fair_queue_serves_owners_round_robin():
    queue = FairQueue(1)
    active_ticket, *first_owner_tickets = (queue.enqueue_request("ann") for _ in range(3))
    second_owner_ticket = queue.enqueue_request("bob")
    messages = [
        next(queue.wait_for_slot(ticket)).text for ticket in (second_owner_ticket, *first_owner_tickets)
    ]
    assert [message.split(": ")[1] for message in messages] == ["1st in line", "2nd in line", "3rd in line"]
    queue.remove_ticket(active_ticket)
    assert list(queue.wait_for_slot(second_owner_ticket)) == []
