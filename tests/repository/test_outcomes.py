from heldapart.harnesses.repository.inside.process import packed
from heldapart.harnesses.repository.outcomes import Judge, Outcome, most_varied


def returning(*numbers):
    return Outcome(packed({"returned": ["sequence", "list", list(numbers)]}))


def test_what_varies_in_any_run_of_the_base_is_masked_and_the_rest_is_not():
    judge, first = Judge(0), returning(1, 2, 3)
    others = [returning(1, 5, 3), returning(6, 2, 3)]
    assert all(judge.differences(first, returning(7, 8, 3), other) for other in others)
    assert not judge.differences(first, returning(7, 8, 3), most_varied(first, others))
    (found,) = judge.differences(first, returning(7, 8, 4), most_varied(first, others))
    assert found.where == "result[2]"


def test_items_that_come_in_any_order_are_still_compared():
    judge, first = Judge(0), returning(1, 2, 3)
    again = most_varied(first, [returning(2, 1, 3), returning(1, 3, 2)])
    assert not judge.differences(first, returning(3, 2, 1), again)
    assert judge.differences(first, returning(1, 2, 2), again)
