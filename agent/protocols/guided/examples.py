"""Single turns that teach a small model each tool. Their people, works and places are made up."""

from dataclasses import dataclass

SEARCH, LOOKUP, CALCULATOR = "wikipedia_search", "wikipedia_lookup", "calculator"
WEATHER, TEXT, DOCUMENTS, SQL = "weather", "text", "documents", "sql"
FINISH, SOLVE = "Finish", "Solve"


@dataclass(frozen=True)
class Example:
    question: str
    thought: str
    action: str
    input: str = ""
    notes: str = ""
    sentence: str = ""  # What a chat's answer says, where a scored one gives `input` alone.


BORN = "In which city was the director of the 1962 film Harbour Lights born?"
OLDER = "Who is older, Tom Reke or Ada Lunn?"
AREA = "What is half the area of Lake Orsk?"
EGGS = "How many eggs are in 23 dozen?"
PARTS = "Find 15% of 240. And what is 3 cubed?"
COLDER = "How is the weather in Lima and Quito, and where is it colder?"
WARRANTY = "How long is our warranty?"
REFUND = "What refund does Noor get?"

FILM = "Harbour Lights: Harbour Lights is a 1962 drama directed by Ines Varga."
POETS = "Tom Reke: Tom Reke (born 1958) is a Canadian poet.\nAda Lunn: Ada Lunn (born 1944) is a Welsh poet."
DIRECTOR = "Ines Varga: Ines Varga (4 May 1921 – 3 June 1998) was a director. Born: Szeged. Origin: Vienna."
SCHOOL = (
    "Jon Aske: Jon Aske is a chemist who teaches at Velna College.\n"
    "Velna College: Velna College is a school in Dunmere with 900 pupils, founded in 1874."
)
LAKE = "Lake Orsk: Lake Orsk covers 1,284 km2. Its basin covers 9,730 km2."
LIMA = (
    "Lima, Peru now: 21.5°C, fog, humidity 80%.\nToday: low 17°C, high 23°C.\nTomorrow: low 16°C, high 24°C."
)
QUITO = (
    "Quito, Ecuador now: 9°C, rain, humidity 71%.\nToday: low 6°C, high 14°C.\nTomorrow: low 7°C, high 15°C."
)
RULE = "[policy.pdf, page 2]\nDrivers get back $0.20 for each km that they drive."
TRIPS = "Tables for sql:\ntrips(driver VARCHAR, km BIGINT)"
QUERY = "SELECT SUM(km) FROM trips WHERE driver = 'Noor'"
DISTANCE = f"sql[{QUERY}] gave:\nsum(km)\n815"

FIRST_TURNS = (
    Example(
        BORN, "I need the director of Harbour Lights.", SEARCH, "director of the 1962 film Harbour Lights"
    ),
    Example(EGGS, "A dozen is 12, so I need 23 times 12.", CALCULATOR, "23 * 12"),
    Example(
        "A crate holds 36 jars. Mia buys 85 crates and breaks 14 jars. How many jars are left?",
        "This is a word problem.",
        SOLVE,
    ),
    Example(
        "Write 'Go, Ann!' backwards and count its characters.", "The text tool does both.", TEXT, "Go, Ann!"
    ),
    Example(OLDER, "I need to read about both.", SEARCH, "Tom Reke and Ada Lunn"),
    Example("Hi! Write me a line about the sea.", "This asks for no facts.", FINISH),
    Example(AREA, "I need the area of Lake Orsk.", SEARCH, "Lake Orsk area"),
    Example(
        "A kettle boils 2 litres in 6 minutes. Soup takes twice as long. How long do 5 litres of soup take?",
        "I need to calculate the time in several steps.",
        SOLVE,
    ),
    Example(PARTS, "First I need 15% of 240.", CALCULATOR, "0.15 * 240"),
    Example(COLDER, "I need the weather in Lima first.", WEATHER, "Lima"),
    Example(WARRANTY, "The attached documents should say.", DOCUMENTS, "warranty"),
    Example("How far did Noor drive in all?", "I need the sum of km in Noor's rows.", SQL, QUERY, TRIPS),
    Example(REFUND, "First I need the rule for refunds.", DOCUMENTS, "refund"),
)

_AFTER_A_SEARCH = (
    Example(AREA, "The area is 1,284 km2. I need half of it.", CALCULATOR, "1284 / 2", LAKE),
    Example(
        OLDER,
        "Tom Reke was born in 1958 and Ada Lunn in 1944. 1944 is earlier.",
        FINISH,
        "Ada Lunn",
        POETS,
        "Ada Lunn is older: she was born in 1944, and Tom Reke in 1958.",
    ),
    Example(BORN, "The director is Ines Varga. I need her birthplace.", SEARCH, "Ines Varga", FILM),
    Example(
        BORN,
        "The director is Ines Varga. She was born in Szeged.",
        FINISH,
        "Szeged",
        f"{FILM}\nInes Varga: Ines Varga was a director. Born: May 4, 1921; Szeged. Origin: Vienna.",
        "Its director, Ines Varga, was born in Szeged.",
    ),
    Example(
        "Are Tom Reke and Ada Lunn both poets?",
        "Tom Reke is a poet. Ada Lunn is a poet too.",
        FINISH,
        "yes",
        POETS,
        "Yes, both are poets.",
    ),
    Example(
        "How many pupils has the school where Jon Aske teaches?",
        "The school is Velna College. It has 900 pupils.",
        FINISH,
        "900",
        SCHOOL,
        "His school, Velna College, has 900 pupils.",
    ),
)

# These open with the conclusion. A small model that first names a go-between then answers with that name.
AFTER_ENOUGH_READING = (
    Example(
        BORN,
        "The answer is Szeged, where Ines Varga was born.",
        FINISH,
        "Szeged",
        f"{FILM}\n{DIRECTOR}",
        "Its director, Ines Varga, was born in Szeged.",
    ),
    Example(
        OLDER,
        "The answer is Ada Lunn, as 1944 is before 1958.",
        FINISH,
        "Ada Lunn",
        POETS,
        "Ada Lunn is older: she was born in 1944, and Tom Reke in 1958.",
    ),
    Example(
        "Jon Aske teaches at a school that has how many pupils?",
        "The answer is 900, the size of Velna College.",
        FINISH,
        "900",
        SCHOOL,
        "His school, Velna College, has 900 pupils.",
    ),
    Example(
        "Are Tom Reke and Ada Lunn both Welsh?",
        "The answer is no, as Tom Reke is Canadian.",
        FINISH,
        "no",
        POETS,
        "No. Ada Lunn is Welsh, but Tom Reke is Canadian.",
    ),
    Example(
        "Which poet wrote the words of an opera by Karl Moen?",
        "The answer is Ada Lunn, who wrote Salt.",
        FINISH,
        "Ada Lunn",
        "Salt (opera): Salt is a 1981 opera by Karl Moen, with words by the poet Ada Lunn.",
        "Ada Lunn wrote the words of his opera Salt.",
    ),
    Example(
        "Which club has more titles, Orsk Rovers or Dunmere City?",
        "The answer is Dunmere City, as 8 is more than 3.",
        FINISH,
        "Dunmere City",
        "Orsk Rovers: Orsk Rovers has won three titles.\nDunmere City: Dunmere City has won eight titles.",
        "Dunmere City has more: 8 titles, against 3.",
    ),
    Example(
        "When did the woman who made Harbour Lights die?",
        "The answer is 3 June 1998, when Ines Varga died.",
        FINISH,
        "3 June 1998",
        f"{DIRECTOR}\n{FILM}",
        "Its director, Ines Varga, died on 3 June 1998.",
    ),
    Example(
        "Orsk Rovers play at a ground that is also the home of what?",
        "The answer is the Northern Folk Festival, which Mill Park hosts.",
        FINISH,
        "Northern Folk Festival",
        "Orsk Rovers: Orsk Rovers is a football club that plays at Mill Park.\n"
        "Mill Park: Mill Park is a stadium that also hosts the Northern Folk Festival.",
        "Their ground, Mill Park, is also the home of the Northern Folk Festival.",
    ),
)

# By the tool last used, because a small model copies whichever example looks most like its own case.
LATER_TURNS = {
    SEARCH: _AFTER_A_SEARCH,
    LOOKUP: _AFTER_A_SEARCH,
    CALCULATOR: (
        Example(EGGS, "The calculator gave 276.", FINISH, "276", "23 * 12 = 276", "23 dozen is 276 eggs."),
        Example(PARTS, "15% of 240 is 36. I still need 3 cubed.", CALCULATOR, "3^3", "0.15 * 240 = 36"),
        Example(
            PARTS,
            "The calculator gave 36 and 27.",
            FINISH,
            "36 and 27",
            "0.15 * 240 = 36\n3^3 = 27",
            "15% of 240 is 36, and 3 cubed is 27.",
        ),
        Example(
            AREA,
            "The calculator gave 642.",
            FINISH,
            "642 km2",
            f"{LAKE}\n1284 / 2 = 642",
            "Half the area of Lake Orsk is 642 km2.",
        ),
    ),
    WEATHER: (
        Example(COLDER, "I have Lima, but not Quito.", WEATHER, "Quito", LIMA),
        Example(
            "How is the weather in Lima and Quito? Where is it colder?",
            "I have both places.",
            FINISH,
            "Quito",
            f"{LIMA}\n{QUITO}",
            "Lima has 21.5°C and fog. Quito has 9°C and rain. 9 is lower than 21.5, so Quito is colder.",
        ),
        Example(
            "Compare the weather in Quito and Lima. Is Quito or Lima the warmer city?",
            "I have both places.",
            FINISH,
            "Lima",
            f"{QUITO}\n{LIMA}",
            "Quito has 9°C and rain. Lima has 21.5°C and fog. 21.5 is higher than 9, so Lima is warmer.",
        ),
    ),
    DOCUMENTS: (
        Example(
            WARRANTY,
            "Page 4 gives 3 years.",
            FINISH,
            "3 years",
            "[policy.pdf, page 4]\nEvery van has a warranty of 3 years.",
            "The warranty lasts 3 years.",
        ),
        Example(
            REFUND, "It is $0.20 a km. I need the sum of km in Noor's rows.", SQL, QUERY, f"{TRIPS}\n\n{RULE}"
        ),
    ),
    SQL: (
        Example(
            "How far did Noor drive in all?", "The sum is 815.", FINISH, "815", DISTANCE, "Noor drove 815 km."
        ),
        Example(REFUND, "Noor drove 815 km. I need the rule for refunds.", DOCUMENTS, "refund", DISTANCE),
        Example(REFUND, "Noor drove 815 km, at $0.20 a km.", CALCULATOR, "815 * 0.20", f"{RULE}\n{DISTANCE}"),
    ),
}
AFTER_ANY_TOOL = (
    Example(
        "Write 'Good dog' backwards and count its characters.",
        "The tool gave the result.",
        FINISH,
        "god dooG and 8",
        "text[Good dog] gave:\nreverse: god dooG\nlength: 8",
        "Backwards it is 'god dooG', and it has 8 characters.",
    ),
)
