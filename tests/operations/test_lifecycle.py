def test_a_task_is_done_once_its_check_passes(books):
    books.create("Worker", "ada")
    books.new_task("ada", checks=["true"])
    assert books.work("ada", passes=False).state == "queued"
    task = books.work("ada", writes={"a.txt": "a"})
    assert (task.state, task.verified, task.attempts) == ("done", "checked", 2)
