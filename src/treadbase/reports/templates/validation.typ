// A lab's validation. The content is gathered by validation.py.

#import "parts.typ": *

#let report = json("content.json")
#let title = "Validation of footwear design searches"
#show: framed.with(title, none, "Validation · " + report.made, report.warnings)

#let per-cent(number) = str(number) + if calc.fract(number) == 0 { ".0" }
#let verdicts(row) = (row.stands_out, row.wrong_lead, row.false_lead).map(verdict => {
  if row.refusal != "" { "" } else if verdict { "Yes" } else { "No" }
})
#let rank(row) = {
  if row.refusal != "" { return "Not searched" }
  if row.references == () { return "–" }
  if row.rank == none { "Over " + str(report.deepest_rank) } else { str(row.rank) }
}
#let truth(row) = row.references.join("; ", default: "Not in the library")

// A rate and its interval, on a line from 0 to 100%.
#let interval(rate) = box(width: 100%, height: 2.2mm, fill: TINT, {
  let width = (rate.high - rate.low) * 1%
  place(dx: rate.low * 1%, box(width: width, height: 100%, fill: ACCENT.lighten(60%)))
  place(dx: rate.per_cent * 1% - 1.1mm, circle(radius: 1.1mm, fill: ACCENT))
})

#let refused = report.rows.filter(row => row.refusal != "")
#let absent = report.rows.filter(row => row.references == ())
#facts((
  ("Date", report.made),
  ("Marks", {
    counted(report.rows.len() - absent.len(), "mark")
    " of " + counted(report.designs_tried, "design")
    if absent != () { " in the library, and " + str(absent.len()) + " whose design it lacks" }
  }),
  ("Library", {
    counted(report.designs_held, "design")
    " in " + counted(report.references_held, "reference")
  }),
  ("Table", [#report.table \ #code(report.table_sha256)]),
))

= Results
#listing(
  (Measure: 62mm, Marks: 20mm, "Per cent": 17mm, "95% interval": 25mm, "From 0 to 100%": 1fr),
  report.rates.map(rate => (
    rate.measure,
    [#rate.marks of #rate.of],
    per-cent(rate.per_cent),
    [#per-cent(rate.low) to #per-cent(rate.high)],
    interval(rate),
  )),
)
#if refused != () {
  banner[#counted(refused.len(), "mark") could not be searched. The table of marks says why.]
}

= Method
Each mark was searched alone against the whole library, with the scale and recipe in the table and
no help from an examiner. What those left open, the software found for itself. A rank counts
designs, as the list of candidates does. A mark that could not be searched counts as not found.

A _false lead_ is a wrong design that the software says stands out. It is counted in the library as
it is, and again with every reference of the true design set aside, as when a scene's shoe is not in
the library. Another reference of the same tread counts as wrong, unless the library groups it with
the true one or the table names it too.

The intervals are Wilson's. They take the marks as independent, so they are too narrow if many come
from one shoe or one scene. The figures hold for marks like these, for this library and for these
versions. They flatter the software if it was fitted on the marks, as the research weights were on some of FID-300's.

= Versions tested
#facts(versions(report.versions))
#facts(report.weights.pairs().map(((name, sha256)) => (quiet(name), code(sha256))))

#let blank(label) = block(width: 100%, inset: (top: 1.5mm), stroke: (top: 0.5pt), quiet(label))
#v(9mm)
#grid(columns: (2fr, 2fr, 1fr), gutter: 6mm, ..("Run by", "Approved by", "Date").map(blank))

#let pair(comparison, what) = {
  let about = comparison.about
  let overlays = comparison.overlays.map(((_, overlay)) => (overlay.both, "Laid on the mark"))
  let caption = [#what, rank #about.rank: #fitted(about.label) Score #scored(about)]
  if overlays == () { (none, none) } else { ((comparison.print, caption), overlays.first()) }
}

#new-page
= Misses
#if report.misses == () [
  In every search the true design, if the library has it, came first, and no other stood out.
] else [
  In these searches the true design did not come first, or another stood out.
]
#for miss in report.misses {
  let true-design = if miss.right != none { pair(miss.right, "True design") } else {
    (if miss.print != none { (miss.print, "True design") }, none)
  }
  let wrong-design = if miss.wrong != none { pair(miss.wrong, "Wrong design") }
  together[
    == #miss.row.mark: #if miss.row.references == () [its design is not in the library] else [
      rank #lower(rank(miss.row))
    ]
    #strip(((miss.mark, "The mark"),) + true-design + wrong-design, height: 48mm)
  ]
}

= Every mark
#listing(
  (
    "Mark and SHA-256": 1.2fr,
    Preparation: 1.3fr,
    "True reference": 1fr,
    Rank: 17mm,
    "True one stands out": 18mm,
    "False lead": 13mm,
    "False lead if absent": 18mm,
  ),
  report.rows.map(row => (
    [#row.mark \ #code(row.sha256.slice(0, 16))],
    (..row.steps, row.refusal).filter(words => words != "").join(". ", default: "None"),
    truth(row),
    rank(row),
    ..verdicts(row),
  )),
)
