//! The formatter preserves comments and the checked tree, and is idempotent.

use stabcheck_lang::format_source;
use stabcheck_source::Sources;

use crate::{
    EVERY_DATA_FORM, EVERY_FORM, format_without_spans, load_valid_program, try_load_program,
};

#[track_caller]
fn format_idempotently(text: &str) -> String {
    let formatted = format_source(&mut Sources::default(), "test.gc", text).unwrap();
    assert_eq!(format_source(&mut Sources::default(), "test.gc", &formatted).unwrap(), formatted);
    formatted
}

#[test]
fn preserves_formatted_spec() {
    assert_eq!(format_idempotently(EVERY_FORM), EVERY_FORM);
    assert_eq!(format_idempotently(EVERY_DATA_FORM), EVERY_DATA_FORM);
    let crlf_text = EVERY_FORM.replace('\n', "\r\n");
    assert_eq!(format_idempotently(&crlf_text), crlf_text);
}

#[test]
fn formats_unformatted_spec() {
    let input = "\u{feff}

  //top
program   P const K=4


process i
{

public x , y [ j in nbrs ]:0 .. K - 1//first
   private z:bool   // second
action a:¬z∧x>- 1→{x:=( x+1 )mod K;
if z{skip
}
else{ }
        // last

}}
def D=forall u in procs:
u . z or(u.x==1
and true)
//end";
    let expected = "\
//top
program P
const K = 4

process i {
    public x, y[j in nbrs]: 0..K-1  //first
    private z: bool                 // second
    action a: not z and x > -1 -> {
        x := (x + 1) mod K;
        if z {
            skip
        } else {}
        // last
    }
}
def D = forall u in procs:
    u.z or (u.x == 1
        and true)
//end
";
    assert_eq!(format_idempotently(input), expected);
}

#[test]
fn rejects_syntax_errors() {
    assert!(format_source(&mut Sources::default(), "test.gc", "program P def d = (").is_err());
}

#[test]
fn preserves_tree_and_comments_under_random_spacing() {
    let (expected_tree, mut compared_count) =
        (format_without_spans(&load_valid_program(EVERY_FORM).spec), 0);
    let (header, body) = EVERY_FORM.split_at(EVERY_FORM.find("const").unwrap());
    let body: String =
        body.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect();
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = header.to_owned();
        for (number, word) in body.split(' ').enumerate() {
            text.push_str(word);
            text.push_str(&match random.u8(..30) {
                0 => format!(" // c{number}\n"),
                1 => format!("\n\n\t// c{number}\n\n\n"),
                2 => "\n".to_owned(),
                _ => " ".repeat(random.usize(1..4)),
            });
        }
        // A few line breaks matter, such as one after `refines`.
        if try_load_program(&text).is_ok() {
            let output = format_idempotently(&text);
            let remove_whitespace = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(remove_whitespace(&output), remove_whitespace(&text), "seed {seed}");
            assert_eq!(
                format_without_spans(&load_valid_program(&output).spec),
                expected_tree,
                "seed {seed}"
            );
            compared_count += 1;
        }
    }
    assert!(compared_count > 50);
}
