//! The binary carries `specs/`, so a file that is added there must rebuild it too.

fn main() {
    println!("cargo::rerun-if-changed=specs");
}
