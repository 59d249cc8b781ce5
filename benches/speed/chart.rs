//! The ratios as an SVG chart.

/// How many times faster than its peer one feature is.
pub struct Bar {
    pub label: String,
    pub all_threads: f64,
    pub one_thread: f64,
    pub goal: f64,
}

const LEFT: f64 = 270.0;
const TOP: usize = 56;
const ROW: usize = 34;
/// The axis is logarithmic, and one factor of ten is this wide.
const DECADE: f64 = 220.0;
const COLOURS: [&str; 2] = ["#1f5fa8", "#9cc0e4"];

fn x(ratio: f64) -> f64 {
    (LEFT + DECADE * ratio.clamp(1.0, 150.0).log10()).round()
}

pub fn svg(bars: &[Bar]) -> String {
    let bottom = TOP + ROW * bars.len();
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {}" font-family="sans-serif" font-size="12">"#,
            bottom + 30
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        r#"<text x="12" y="24" font-size="15" font-weight="bold">Times faster than MLIR or LLVM</text>"#.to_owned(),
    ];
    for ratio in [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0] {
        let (x, y) = (x(ratio), bottom + 18);
        lines.push(format!(r##"<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/><text x="{x}" y="{y}" text-anchor="middle">{ratio}×</text>"##));
    }
    for (index, (colour, name)) in COLOURS.iter().zip(["all threads", "one thread"]).enumerate() {
        let x = 480 + 110 * index;
        lines.push(format!(
            r#"<rect x="{x}" y="14" width="12" height="12" fill="{colour}"/><text x="{x}" dx="17" y="24">{name}</text>"#
        ));
    }
    lines.push(r##"<path d="M705 12v16" stroke="#c33" stroke-width="2"/><text x="713" y="24">goal</text>"##.to_owned());
    for (index, Bar { label, all_threads, one_thread, goal }) in bars.iter().enumerate() {
        let y = TOP + ROW * index + 4;
        lines.push(format!(r#"<text x="{LEFT}" dx="-10" y="{y}" dy="17" text-anchor="end">{label}</text>"#));
        let figures = x(all_threads.max(*one_thread).max(*goal)) + 6.0;
        for ((ratio, colour), y) in [all_threads, one_thread].into_iter().zip(COLOURS).zip([y, y + 13]) {
            let width = x(*ratio) - LEFT;
            lines.push(format!(r#"<rect x="{LEFT}" y="{y}" width="{width}" height="12" fill="{colour}"/>"#));
            lines.push(format!(r#"<text x="{figures}" y="{y}" dy="10" font-size="11">{ratio:.1}×</text>"#));
        }
        lines.push(format!(r##"<path d="M{} {}v29" stroke="#c33" stroke-width="2"/>"##, x(*goal), y - 2));
    }
    lines.join("\n") + "\n</svg>\n"
}
