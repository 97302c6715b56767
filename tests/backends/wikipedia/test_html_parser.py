from agent.backends.wikipedia.html_parser import parse_html_page


def test_parse_html_page_extracts_prose_and_infobox():
    html = """<table class="infobox"><tr><th>Population</th></tr><tr><th>• Total</th>
    <td>12<br>rising</td></tr></table>
    <p>Arden<sup class="reference">[1]</sup> is a port.<span style="display: none">x</span></p>
    <script>code()</script><ul><li>Ships</li></ul>"""
    assert parse_html_page("Arden", html).text == "Arden is a port.\nPopulation Total: 12; rising.\nShips"


def test_parse_html_page_accepts_empty_document():
    assert parse_html_page("Empty", "").text == ""
