from roomtone.cli.output import print_rows


def test_table_columns_align_with_wide_and_combining_characters(capsys):
    names = "図書館", "Cafe\u0301", "→ Bus", "Bus"
    print_rows([{"place": name, "id": index} for index, name in enumerate(names)], None)
    assert capsys.readouterr().out.splitlines() == [
        "place   id",
        "図書館  0",
        "Cafe\u0301    1",
        "→ Bus   2",
        "Bus     3",
    ]


def test_table_that_exceeds_the_memory_buffer_is_aligned_to_its_last_row(capsys, monkeypatch):
    monkeypatch.setattr("roomtone.cli.output._MAX_TABLE_MEMORY_BYTES", 100)
    names = ["Zoë"] * 2500 + ["Railway station"]
    print_rows(({"place": name, "id": index} for index, name in enumerate(names)), None)
    expected = [f"{name:15}  {index}" for index, name in enumerate(names)]
    assert capsys.readouterr().out.splitlines() == [f"{'place':15}  id", *expected]
