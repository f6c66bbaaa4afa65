"""The English words that sentence splitting knows. Abbreviations lack their final period."""


def _words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# Titles, and the words that introduce something.
NEVER_LAST = _words("""
    mr mrs messrs mme mlle mmes prof profs drs rev revd hon msgr fr pres gov govs sen sens rep reps
    gen lt lieut col maj capt cmdr cdr adm sgt cpl pvt pfc brig supt insp det atty amb asst
    e.g i.e eg ie cf viz vs v.s p.s p.p.s n.b a.k.a
""")

# Titles too, unless a name or a number comes before them: "Elm Dr.", "42nd St."
TITLES_OR_STREETS = _words("Ms Dr St Mt")

# These close a name or a phrase, so a capital after them usually starts a sentence.
OFTEN_LAST = _words("""
    inc corp co cos ltd plc llc jr esq etc oz lb lbs hr hrs mins secs yr yrs wk wks
""")

# They are `OFTEN_LAST` after a name or a number: "at 9 A.M." is not "at A.M. Best".
ALSO_INITIALS = _words("l.p l.l.c n.v s.a b.v a.g s.p.a a.m p.m")

# They are `OFTEN_LAST` after a comma: "in Dayton, Ohio" is not "the N.Y. Times".
STATES = _words("""
    ala ariz ark calif colo conn del fla ga ill ind kan kans ky la md mass mich minn miss mo mont
    neb nebr nev okla ore pa penn tenn tex va vt wash wis wisc wyo ont que alta
    d.c n.c n.d n.h n.j n.m n.y r.i s.c s.d w.va
""")

_MONTHS = _words("jan feb mar apr jun jul aug sep sept oct nov dec")
_DAYS = _words("mon tue tues wed thu thur thurs fri sat sun")

# The rest end a sentence only before one of the `STARTERS`, as initials do.
ABBREVIATIONS = (NEVER_LAST | OFTEN_LAST | ALSO_INITIALS | STATES | _MONTHS | _DAYS) | _words("""
    ms dr sr st ste mt ft rd ave blvd hwy pkwy rte ln apt bldg rm
    bros cie mfg pty pte bhd assn assoc dept div govt intl natl univ inst hosp comm
    al ibid approx appt avg est excl incl esp misc resp dist ed eds
    tsp tbsp qt pt sq cu yd yds
    jas jos chas thos wm geo robt
""")

# Abbreviations only with one capital: "Ill." is a state, but "ill." ends a sentence.
ALSO_WORDS = _words("""
    ala ark del ill la mass miss mo ore pa wash mar wed sat sun
    rev hon rep reps gen col brig apt ed est
""")

# Abbreviations only before a number: "No. 5", but "I said no. Then he left."
BEFORE_NUMBER = _words("""
    no nos nr fig figs eq eqs vol vols pp pg ch chap sec sect art para ref ver op
    ext tel ph ca max min rs ex prop
""")

# A letter after one of these is no initial: "vitamin C. Oranges have it."
LABELS = _words("vitamin hepatitis plan class series type grade war appendix exhibit schedule")

# Words that have a capital only at the start of a sentence, or nearly so.
STARTERS = _words("""
    A An The This That These Those Such Some Any Each Every Either Neither Both All No None Another
    Other Others Many Most Much More Few Several One Two Three Half
    I You He She It We They My Your His Her Its Our Their There Here
    Everyone Everybody Everything Someone Somebody Something Anyone Nobody Nothing
    Who Whose What Which When Where Why How Whether Whatever Whoever Whenever
    But Nor So Yet Although Though Because Since Unless Until While Whereas If Once As
    About Above According Across After Against Along Amid Among Around At Before Behind Besides
    Between Beyond By Despite During Except Following For From Given In Including Inside Into Like
    On Outside Over Through Throughout To Under Unlike Upon With Within Without
    Also Again Already Always Anyway Apparently Consequently Currently Earlier Even Eventually
    Finally Fortunately Further Furthermore Hence However Indeed Instead Just Last Later Likewise
    Maybe Meanwhile Moreover Nearly Never Nevertheless Next Nonetheless Not Now Often Only Otherwise
    Overall Perhaps Please Previously Rather Recently Separately Similarly Sometimes Soon Still
    Then Therefore Thus Together Typically Unfortunately Usually Yesterday Yes Thanks Thank
    Let See Asked Analysts Terms Mr. Mrs. Ms. Dr.
""")

# Even a writer who uses no capitals seldom starts a sentence with these.
NEVER_FIRST = _words("of to from by with at per than was were has said")

# Capitalized words that go on with the phrase: "Acme Corp. Chairman", "5 p.m. Friday".
CONTINUATIONS = (OFTEN_LAST | _MONTHS | _DAYS) | _words("""
    chairman chairwoman president vice chief executive director treasurer founder ceo cfo
    gov sen rep mayor attorney
    limited international holding holdings group class series l n s b
    monday tuesday wednesday thursday friday saturday sunday
    january february march april may june july august september october november december
    eastern central mountain pacific est edt cst cdt mst mdt pst pdt et ct pt gmt utc bst cet
    new london tokyo local day boulevard blvd avenue ave drive school high center memorial
""")

# After an abbreviation these are as likely to be in a headline: "U.S. And Japan", "U.S. Is Ready".
# They start a sentence if a pronoun or an article follows.
WEAK_STARTERS = _words(
    "And Or Of Is Are Was Were Has Have Had Do Does Did Can Could Should Will Would"
)
PRONOUNS_AND_ARTICLES = _words("I you he she it we they this that there the a an")

EXCLAIMED_NAMES = ("Yahoo", "Jeopardy", "Yum", "Wham")
SPEECH_VERBS = ("asked", "asks", "said", "says", "cried", "shouted", "exclaimed", "replied")
