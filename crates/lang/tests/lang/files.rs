//! File encodings, line endings and Unicode operators.

use stabcheck_lang::{load_program, read_file};
use stabcheck_source::Sources;

use crate::{
    EVERY_FORM, assert_rejected, format_without_spans, load_valid_program, render_diagnostics,
};

#[test]
fn ignores_line_endings_bom_and_spacing() {
    let expected = format_without_spans(&load_valid_program(EVERY_FORM).spec);
    for text in [
        format!("\u{feff}{EVERY_FORM}"),
        EVERY_FORM.replace('\n', "\r\n"),
        EVERY_FORM.replace('\n', "\r"),
        EVERY_FORM.replace('\n', " \t\n\n"),
        EVERY_FORM.replace("    ", "\t"),
        EVERY_FORM.replace(" = ", "\u{a0}=\u{2009}\u{200b}"),
        EVERY_FORM.trim_end().to_owned(),
    ] {
        assert_eq!(format_without_spans(&load_valid_program(&text).spec), expected);
    }
}

#[test]
fn accepts_non_ascii_identifiers() {
    let spec = load_valid_program(
        "program Dîner process i { public prêt, e\u{301}tat, α_1: bool } // déjà",
    )
    .spec;
    assert_eq!(spec.member_names, ["prêt", "e\u{301}tat", "α_1"]);
}

#[test]
fn parses_unicode_operators() {
    let unicode_text = "program P process i { public x: 0..3
        action a: ¬(x ≠ 1 ∧ x ≤ 2) ∨ x ≥ 3 → { x ≔ x × 2 − 1 } }
        property p: from true: ∀ u ∈ procs: □ (u.x ∉ {1} ∪ {2} → ◇ ∃ v ∈ procs: v.x == 1 ⇔ true)";
    let ascii_text = "program P process i { public x: 0..3
        action a: not (x != 1 and x <= 2) or x >= 3 -> { x := x * 2 - 1 } }
        property p: from true: forall u in procs:
            always (u.x not in {1} union {2} => eventually exists v in procs: v.x == 1 <=> true)";
    assert_eq!(
        format_without_spans(&load_valid_program(unicode_text).spec),
        format_without_spans(&load_valid_program(ascii_text).spec)
    );
}

#[test]
fn reports_missing_program_line() {
    assert_rejected("", "expected `program NAME`");
    assert_rejected("// nothing yet\n", "expected `program NAME`");
}

#[test]
fn reports_unreadable_referenced_files() {
    let directory = tempfile::tempdir().unwrap();
    let utf16 = "program B".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    std::fs::write(directory.path().join("utf16.gc"), utf16).unwrap();
    std::fs::write(directory.path().join("latin1.gc"), b"program D\xeener").unwrap();
    for (name, expected_message) in
        [("utf16.gc", "UTF-8"), ("latin1.gc", "UTF-8"), ("absent.gc", "cannot read")]
    {
        let (text, mut sources) = (format!("program D extends \"{name}\""), Sources::default());
        let loaded = load_program(&mut sources, &directory.path().join("d.gc"), &text, &read_file);
        let errors = render_diagnostics(&loaded.diagnostics, &sources);
        assert!(loaded.program.is_none() && errors.contains(expected_message), "{errors}");
    }
}
