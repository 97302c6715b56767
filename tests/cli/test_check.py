"""`thoughtline check`."""


def test_check_reports_working_connection(cli, model):
    assert "works" in cli("check").stdout


def test_check_fails_for_rejected_api_key(cli, unauthorized_model):
    assert cli("check").exit_status == 1
