//! Suggestions for text in the notations of C, TLA+ and Promela, and for misspelled keywords.

use stabcheck_source::find_nearest_name;

use super::parser::Parser;
use super::token::{CONTEXTUAL, RESERVED, TokenKind};

/// Spellings from other notations, each with a help message that gives the correct syntax.
type HintTable = &'static [(&'static [&'static str], &'static str)];

pub const PRIMED_ASSIGNMENT_HINT: &str =
    "an action assigns in its body, as in `GUARD -> { x := x + 1 }`; `x'` is only for properties";
const INCREMENT_HINT: &str = "write it out, as in `x := x + 1`";
const LOOP_HINT: &str =
    "a loop is `for k in SET { … }`; for a loop of several steps, write one action for each branch";
const COMPREHENSION_HINT: &str = "a set is filtered with `if`, as in `{x in S if x > 0}`";

const SYMBOL_HINTS: HintTable = &[
    (&["&&", "&", "/\\"], "write `and`"),
    (&["||", "|", "\\/"], "write `or`"),
    (&["!", "~"], "write `not`"),
    (&["=", "===", "≡"], "to compare, write `==`"),
    (&["<>", "/="], "write `!=`"),
    (&["=<"], "write `<=`"),
    (&["%"], "write `mod`"),
    (&["/", "÷"], "write `div`"),
    (&["\\"], "for the difference of sets, write `minus`"),
    (&["^", "xor"], "for exclusive or, write `!=`"),
    (&["->", "==>", "implies"], "for implication, write `=>`"),
    (&["<->", "iff"], "write `<=>`"),
    (&["~>", "↝", "⇝"], "write `leadsto`"),
    (&["+=", "-=", "++"], INCREMENT_HINT),
    (&["?"], "write `if … then … else …`"),
    (&["#", "/*"], "a comment starts with `//` and runs to the end of the line"),
    (
        &["“", "”", "\""],
        "a path is written between two straight quotes on one line, as in \"base.gc\"",
    ),
    (&["'"], "a name has only letters, digits and `_`"),
    (&["::"], "write one action for each option, or `if C { … } else { … }`, or `choose`"),
    (&["⟨"], "a sequence is `[a, b]`, and a tuple `(a, b)`"),
    (&["↦"], "an array is `[k in S: VALUE]`, and a record `Entry(2, 0)`"),
    (&["–", "—"], "write `-`"),
    (&["…"], "write `..`"),
    (&["∅"], "write `{}`"),
    (&["\0", "\u{fffd}"], "save the file as UTF-8"),
];

/// The words that follow a backslash in TLA+.
const BACKSLASH_HINTS: HintTable = &[
    (&["in"], "write `in`"),
    (&["notin"], "write `not in`"),
    (&["cup", "union"], "write `union`"),
    (&["cap", "intersect"], "write `intersect`"),
    (&["subseteq", "subset"], "write `subset`"),
    (&["A", "forall"], "write `forall x in SET: …`"),
    (&["E", "exists"], "write `exists x in SET: …`"),
    (&["o", "circ"], "write `concat(s, t)`"),
    (&["X", "times"], "for a product of sets, declare `type Pair = record { a: A, b: B }`"),
    (&["div"], "write `div`"),
    (&["land"], "write `and`"),
    (&["lor"], "write `or`"),
    (&["lnot", "neg"], "write `not`"),
    (&["leq"], "write `<=`"),
    (&["geq"], "write `>=`"),
];

const WORD_HINTS: HintTable = &[
    (&["SUBSET"], "the set of all subsets is `subsets(S)`, and the type is `subset of S`"),
    (&["Cardinality", "card"], "write `size(S)`"),
    (&["Len", "length"], "write `len(s)`"),
    (&["Append", "push"], "write `s := append(s, e)`"),
    (&["Head"], "write `head(s)`"),
    (&["Tail", "pop"], "write `s := tail(s)`"),
    (&["SubSeq"], "write `s[first..last]`"),
    (&["Seq"], "a sequence has a capacity: write `seq(CAPACITY) of TYPE`"),
    (&["DOMAIN"], "write the set of keys itself; for a sequence, `1..len(s)`"),
    (&["BOOLEAN", "boolean", "bit"], "write `bool`"),
    (&["Nat", "Int", "byte", "short"], "a type is a finite range, as in `public x: 0..7`"),
    (&["NULL", "null", "None", "Nil"], "write `nil`, which a type `T or nil` has"),
    (&["UNCHANGED"], "leave it out: a variable that is not assigned keeps its value"),
    (&["EXCEPT"], "assign the part, as in `a[k] := e` or `r.field := e`"),
    (&["CHOOSE"], "write `argmin x in SET if COND: x`, or the statement `choose x in SET { … }`"),
    (&["ENABLED"], "write `enabled(ACTION)`"),
    (&["CASE", "switch"], "write `if … then … else if …`"),
    (&["CONSTANT", "CONSTANTS", "define"], "write `const K = 3`"),
    (&["VARIABLE", "VARIABLES", "var"], "write `global x: 0..3`, or in a block `public x: 0..3`"),
    (&["CONSTRAINT"], "write `constraint PREDICATE`"),
    (&["EXTENDS", "include", "import"], "write `program NAME extends \"base.gc\"`"),
    (&["INVARIANT", "invariant", "ltl"], "write `property NAME: from init: always PREDICATE`"),
    (&["chan"], "write `channel c: fifo(CAPACITY) of TYPE`"),
    (&["nempty"], "write `not empty(c)`"),
    (&["full", "nfull"], "compare `len(c)` with the capacity"),
    (&["typedef", "struct"], "write `type Entry = record { term: 0..3, done: bool }`"),
    (&["mtype"], "write `message Msg { ping, pong }`, or `type Kind = enum { ping, pong }`"),
    (&["inline", "procedure", "macro"], "write `proc NAME(a, b) { … }`"),
    (&["active", "proctype"], "write `process i { … }`"),
    (&["_pid", "self"], "a block names its process, as `i` in `process i { … }`"),
    (&["atomic", "d_step"], "leave it out: the statements of an action are one atomic step"),
    (&["await"], "put the condition in the action's guard"),
    (&["either"], "write one action for each alternative, or `choose x in SET { … }`"),
    (&["while", "do", "od", "goto", "break"], LOOP_HINT),
    (&["fi"], "write `if C { … } else { … }`"),
    (&["return"], "a `proc` has no result; for a value, write a `def`"),
];

fn look_up_hint(table: HintTable, text: &str) -> Option<&'static str> {
    table.iter().find(|(spellings, _)| spellings.contains(&text)).map(|(_, help)| *help)
}

/// The help message for `word`, if it is a keyword or a function of another notation.
pub fn find_word_hint(word: &str) -> Option<&'static str> {
    look_up_hint(WORD_HINTS, word)
}

impl Parser<'_> {
    /// The help message for the next token, in place of which `description` is expected.
    /// `keywords` are the candidates for a spelling suggestion.
    pub(super) fn find_hint(&self, description: &str, keywords: &[&str]) -> Option<String> {
        let (token, previous_text) = (self.peek_token(), self.get_previous_text(1));
        match (keywords, token.text) {
            ([":="], "=" | "==") => return Some("to assign, write `:=`".to_owned()),
            (["="], ":=" | "==") => return Some("write `=`".to_owned()),
            ([":"], "->" | "=") => return None,
            _ => {}
        }
        let help = self.find_contextual_hint(description, keywords);
        let help = help.or_else(|| look_up_hint(SYMBOL_HINTS, token.text));
        // `SUBSET`, `NOT` and `Forall` parse as names, so the error is detected one token later.
        let previous_help = find_word_hint(previous_text).filter(|_| !token.starts_line);
        if let Some(help) = help.or_else(|| find_word_hint(token.text)).or(previous_help) {
            return Some(help.to_owned());
        }
        if let Some(word) = find_nearest_name(token.text, keywords.iter().copied())
            && token.kind == TokenKind::Word
        {
            return Some(format!("did you mean `{word}`?"));
        }
        [token.text, previous_text].into_iter().find_map(|text| {
            let lowercase = text.to_lowercase();
            let is_keyword = RESERVED.contains(&&*lowercase) || CONTEXTUAL.contains(&&*lowercase);
            (is_keyword && lowercase != text)
                .then(|| format!("keywords are in lower case: write `{lowercase}`"))
        })
    }

    /// The text of the token `distance` before the next one, or nothing at the start of the text.
    fn get_previous_text(&self, distance: usize) -> &str {
        self.token_index.checked_sub(distance).map_or("", |index| self.tokens[index].text)
    }

    /// The help message for a notation that the next token alone does not identify.
    fn find_contextual_hint(&self, description: &str, keywords: &[&str]) -> Option<&'static str> {
        let previous_texts = [2, 1].map(|distance| self.get_previous_text(distance));
        let (is_operand, is_statement) = (description == "an expression", keywords == [":="]);
        Some(match (previous_texts, self.peek_token().text, self.peek(1).text) {
            (_, "\\", word) => return look_up_hint(BACKSLASH_HINTS, word),
            (_, "#", "define" | "include") => return find_word_hint(self.peek(1).text),
            (_, "!", _) if is_statement => "write `send MESSAGE to CHANNEL`",
            (_, "?", _) if is_statement => "write `receive m from CHANNEL`",
            (_, "-", "-") if is_statement => INCREMENT_HINT,
            (_, "++", _) if !is_statement => {
                "to join sequences, write `concat(s, t)`; to count, `x := x + 1`"
            }
            (_, "<", "<" | "<>") if is_operand => "a sequence is `[a, b]`, and a tuple `(a, b)`",
            (_, "<>", _) if is_operand => "write `eventually`",
            (["[", "]"], ..) if !self.peek_token().starts_line => "for `[]`, write `always`",
            (["[", _], "|", "->") => {
                "a record lists its fields in order, as in `Entry(2, 0)`, after \
                 `type Entry = record { … }`"
            }
            (_, "|", "->") => "an array is `[k in S: VALUE]`",
            (["[", _], "->", _) => "the type of a function is `array [S] of T`",
            (_, ":" | "|", _) if keywords == ["}"] => COMPREHENSION_HINT,
            (["{", _], ":" | "=", _) => {
                "a record lists its fields in order, as in `Entry(2, 0)`; a set is `{x in S if COND}`"
            }
            (["(", _], ":" | "=", _) if description == "`,` or `)`" => {
                "arguments and fields are listed in order, without names"
            }
            ([_, "'"], "=", _) => {
                "to compare, write `==`; an action assigns in its body, as in `GUARD -> { x := E }`"
            }
            ([_, "seq" | "bag" | "fifo"], "of", _) => "give a capacity, as in `seq(3) of TYPE`",
            ([_, "reachable"], ..) if !self.peek_token().starts_line => {
                "`reachable` is a whole claim, as in `from P: reachable Q`; for a `Q` that stays \
                 reachable, write `P converges weakly to Q`"
            }
            ([_, "array"], "of", _) => "give the keys, as in `array [procs] of TYPE`",
            ([_, "subset"], "of", _) => "the set of all subsets is `subsets(S)`",
            _ => return None,
        })
    }
}
