"""English word lists for named entity recognition and operand checking."""


def _build_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that often start a sentence, a list item or a label.
COMMON_WORDS = _build_word_set("""
a about above according across actually add adding additionally after again against all almost along also
although always am amid among an and another answer any anything apart apologies approximately are area
around as ask assuming at average based be because been before behind being below beneath beside besides
best between beyond born both bring but by calculate calculation can cannot check clear close cloudy common
compare compared conclusion conditions consider correct could current currently data date despite details
did difference divide dividing do does don done due during each early either elements else even every
everything example except expect explanation facts false feel feels few fewer final finally find first
following for forecast from further furthermore given good got great had has have having he hello hence her
here hers hey hi high his hope how however humidity i if in including incorrect indeed inside instead into
is isn it its just keep key last later length less let like likewise look low main make many maybe me
meanwhile might more moreover most much multiply must my name near nearly neither never nevertheless next no
none nor not note nothing now of off often oh ok okay on once one only or other others otherwise our out
outside over overall overview people per perhaps please plus points population prior product rain rather
reason reasoning regarding result results reverse reversed right roughly round rounded same second see
several shall she should similarly since snow so some something sometimes sorry source sources square step
steps still subtract such sum summary sunny sure take tell temperature temperatures than thank thanks that
the their them then there therefore these they third this those though through throughout thus to today
together tomorrow tonight too total toward towards true try under unfortunately unless unlike until up upon
use using value very via was we weather well were what whatever when where whereas whether which while who
whom whose why wind with within without would yes yesterday yet you your
""")
# Words that may be a name or begin one ("Hard Rock Cafe"), but at the start of a sentence seldom do.
SENTENCE_INITIAL_WORDS = _build_word_set("""
absolutely actor actress agreed ah aha air alas alright altogether ancient anybody anyone anyway artist
author awesome bad better big bigger bingo careful charge cheaper cheers choose cold colder composer concern
cool cooler cost count critic data delivery director drizzle dry earlier easy education effort energy enjoy
equal er error estimate everybody everyone evidence excellent fair fan faster fee fine fog foggy food
fortunately funny gas growth ha hard heat heavy higher history hm hmm hot hotter huh hum ice impossible
income interest interesting item large larger later leave life light likely longer lower luckily mild modern
money nah nice nobody nope novelist number older oops order ouch overcast package pay payment perfect poet
police possible price profit question quick quite rainy read refund report research result return revenue
sale science search short shorter showers simple singer size slower small smaller somebody someone speed
staff study tax time tough travel tricky ugh uh um uncertain unclear unknown unlikely unsure visit wait warm
warmer warning water welcome wet whoa whoops windy work worse wow writer wrong yeah yep younger yup
""")
# Verbs with no regular suffix. The word before a verb is probably its subject.
IRREGULAR_VERBS = _build_word_set("""
is was has had does did will would can cannot could may might must should isn wasn hasn doesn didn won ate
beat became began bought broke brought built came caught chose drew drove fell felt fled flew fought found
gave got grew held hit kept knew lay led left lost made met paid put ran rose said sang sat saw sent set shot
sold spent spoke stood taught thought threw told took went wore wrote
""")
HONORIFICS = _build_word_set("dr mr mrs ms prof professor sir dame president senator governor mayor")
# A writer adds these before and after a name without changing whom it refers to.
JOB_TITLES = _build_word_set("""
captain ceo chairman chancellor chief coach constable detective director executive inspector judge manager
minister officer prime secretary sergeant
""")
LEGAL_FORMS = _build_word_set("afc co corp corporation fc inc llc ltd plc")
NAME_PARTICLES = _build_word_set("of de del della der den di da do dos du la le van von bin ibn al upon")
ACRONYM_OMITTED_WORDS = NAME_PARTICLES | {"and", "for", "the"}
# Units, source names, classification labels and capitalized common nouns.
NON_ENTITY_WORDS = _build_word_set("""
i c f celsius fahrenheit wikipedia open meteo ai ad bc bce ce am pm supports refutes tv id faq pdf url
""")
# Each group is a place or part of a place name, followed by its adjectives and abbreviations.
_PLACE_GROUPS = _build_word_set("""
afghanistan/afghan africa/african america/american/us argentina/argentine/argentinian asia/asian
australia/australian austria/austrian bangladesh/bangladeshi belgium/belgian brazil/brazilian
britain/british/briton/uk bulgaria/bulgarian canada/canadian chile/chilean china/chinese colombia/colombian
croatia/croatian cuba/cuban denmark/danish east/eastern egypt/egyptian england/english ethiopia/ethiopian
europe/european finland/finnish france/french germany/german ghana/ghanaian greece/greek hungary/hungarian
iceland/icelandic india/indian indonesia/indonesian iran/iranian iraq/iraqi ireland/irish israel/israeli
italy/italian jamaica/jamaican japan/japanese kenya/kenyan korea/korean lebanon/lebanese libya/libyan
malaysia/malaysian mexico/mexican morocco/moroccan mount/mt nepal/nepalese/nepali netherlands/dutch/holland
nigeria/nigerian north/northern norway/norwegian pakistan/pakistani palestine/palestinian peru/peruvian
philippines/filipino/philippine poland/polish portugal/portuguese romania/romanian russia/russian saint/st
scotland/scottish/scots serbia/serbian somalia/somali south/southern spain/spanish sweden/swedish
switzerland/swiss syria/syrian taiwan/taiwanese thailand/thai turkey/turkish ukraine/ukrainian
venezuela/venezuelan vietnam/vietnamese wales/welsh west/western yemen/yemeni
""")
PLACE_FORMS = {
    word: [*group.split("/"), *(f"{adjective}s" for adjective in group.split("/")[1:])]
    for group in _PLACE_GROUPS
    for word in group.split("/")
}
NAME_ALIAS_GROUPS = tuple(
    tuple(tuple(name.split()) for name in group.split("/"))
    for group in (
        "united states/us/u s/usa/u s a/united states of america",
        "united kingdom/uk/u k/britain/great britain",
        "ceo/chief executive/chief executive officer",
        "world war i/world war one/first world war/wwi",
        "world war ii/world war two/second world war/wwii",
    )
)
# Numbers that a question can imply, by the pattern that implies them.
IMPLIED_NUMBERS = {
    r"\b(twice|doubl|squared|pair|couple)|²": "2",
    r"\bhal[fv]": "2 0.5",
    r"square root|√": "2 0.5",
    r"\b(thrice|tripl|cube)|³": "3",
    r"\bquarter": "4 0.25",
    r"\bmonth": "30",
    r"\b(fahrenheit|celsius)|°": "32 1.8 9 5",
}
