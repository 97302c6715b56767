import pytest

from agent.errors import FileError
from agent.text.file_decoding import decode_text


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [
        *(("cp1252", cell) for cell in ("5 µg", "3 €", "Müller Straße Köln")),
        *(("cp1250", cell) for cell in ("5 zł", "Ł. Wałęsa z Gdańska")),
        *((encoding, "Москва столица России") for encoding in ("cp1251", "koi8-r")),
        ("cp932", "東京は首都です"),
        ("gbk", "北京是中国的首都"),
        ("cp949", "서울은 수도입니다"),
        *((encoding, "£3 ½") for encoding in ("utf-8", "utf-8-sig", "utf-16")),
    ],
)
def test_decode_text_detects_encoding_of_short_file(encoding, cell):
    text = f"item,price\ntea,{cell}\n"
    assert decode_text("a.csv", text.encode(encoding)) == text


@pytest.mark.parametrize("price_format", ["£{}", "€{}"])
def test_decode_text_detects_cp1252_in_column_of_symbols(price_format):
    items = ["tea", "jam", "bread"]
    rows = (
        f"2025-01-{index % 28 + 1:02},{items[index % 3]},{price_format.format(index * 7 % 90)}\n"
        for index in range(200)
    )
    text = "date,item,price\n" + "".join(rows)
    assert decode_text("a.csv", text.encode("cp1252")) == text


def test_decode_text_rejects_binary_data():
    with pytest.raises(FileError, match=r"a\.csv is not text"):
        decode_text("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
