"""A long report with facts planted in it. The facts and their questions are model-written."""

import random
import textwrap

from documents.files import lines, pdf

# Each is a sentence, the value to look for, and a question in other words.
FACTS = [
    (
        "The night watchman's dog is called Pretzel.",
        "Pretzel",
        "What name does the guard's pet have?",
    ),
    (
        "Employees may take 27 days of paid leave a year.",
        "27 days",
        "How much vacation do workers get?",
    ),
    (
        "The canteen stopped serving shellfish after an allergy scare.",
        "shellfish",
        "Which food was taken off the lunch menu?",
    ),
    (
        "A lightning strike destroyed the northern antenna in 2019.",
        "northern antenna",
        "What did the thunderstorm damage?",
    ),
    (
        "The founder was born on the island of Madeira.",
        "Madeira",
        "Where does the person who started the firm come from?",
    ),
    (
        "Visitors must leave their bicycles behind the boiler house.",
        "boiler house",
        "Where can guests park a bike?",
    ),
    (
        "The lawsuit with the paint supplier was settled for 84,000 euros.",
        "84,000",
        "How much did it cost to end the legal dispute?",
    ),
    (
        "All passwords expire after ninety days.",
        "ninety days",
        "How often do I have to change my login credentials?",
    ),
    ("Bees are kept on the roof of the east wing.", "east wing", "Where are the hives?"),
    (
        "The choir rehearses on Thursday evenings.",
        "Thursday evenings",
        "When do the singers practise?",
    ),
    (
        "Forklift drivers need an eye examination every two years.",
        "every two years",
        "How frequently is the vision of lift truck operators tested?",
    ),
    (
        "The old chimney was demolished in October.",
        "in October",
        "When was the smokestack torn down?",
    ),
    (
        "Apprentices earn 1,150 a month in their first year.",
        "1,150",
        "What is the starting wage for trainees?",
    ),
    (
        "A defibrillator hangs beside the lifts in the lobby.",
        "beside the lifts",
        "Where is the device for cardiac emergencies?",
    ),
    (
        "The company's largest customer is a Norwegian shipyard.",
        "Norwegian shipyard",
        "Who buys the most from them?",
    ),
    (
        "Rainwater is collected to flush the toilets.",
        "flush the toilets",
        "What is done with precipitation from the roofs?",
    ),
    (
        "The logo was changed from green to violet.",
        "violet",
        "What colour is the brand's emblem now?",
    ),
    ("Smoking is allowed only at the south gate.", "south gate", "Where may I light a cigarette?"),
    (
        "A nursery for the children of staff opens at half past six.",
        "half past six",
        "From what time is daycare available?",
    ),
    ("Thieves took forty metres of copper cable last winter.", "copper cable", "What was stolen?"),
]
SUBJECTS = [
    "The board",
    "The auditor",
    "Each department",
    "The works council",
    "The site manager",
    "The purchasing team",
    "Our insurer",
    "The safety officer",
    "A contractor",
    "The finance office",
    "Most staff",
    "The laboratory",
]
VERBS = [
    "reviewed",
    "postponed",
    "approved",
    "questioned",
    "revised",
    "recorded",
    "measured",
    "replaced",
    "inspected",
    "budgeted for",
]
OBJECTS = [
    "the shift plan",
    "the roof repairs",
    "the delivery routes",
    "the training budget",
    "the customer survey",
    "the water supply",
    "the visitor register",
    "the wage agreement",
    "the fire doors",
    "the parking permits",
    "the canteen prices",
    "the network cabling",
    "the legal costs",
    "the waste contract",
    "the holiday calendar",
    "the spare parts",
    "the export licences",
    "the medical room",
    "the energy bill",
    "the warehouse racks",
]
ENDINGS = [
    "before the end of the quarter",
    "after a long debate",
    "with help from outside",
    "for the third time",
    "as the rules require",
    "despite the cost",
    "at the northern site",
    "during the spring",
    "without any objection",
]


def page_of(fact, pages):
    return 3 + fact * (pages - 4) // len(FACTS)


def book(pages):
    chance = random.Random(pages)
    planted = {page_of(number, pages): fact[0] for number, fact in enumerate(FACTS)}

    def page(number):
        parts = (SUBJECTS, VERBS, OBJECTS, ENDINGS)
        sentences = [" ".join(map(chance.choice, parts)) + "." for _ in range(32)]
        if number in planted:
            sentences.insert(chance.randrange(32), planted[number])
        return lines(f"Folio F{number}X", *textwrap.wrap(" ".join(sentences), 100))

    return pdf(*map(page, range(1, pages + 1)))


def holds(prompt, value):
    return value in " ".join(prompt.split())
