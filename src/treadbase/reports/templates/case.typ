// A case's report. The content is gathered by report.py.

#import "comparisons.typ": shoe-conclusions, shoe-sheets, shoe-workings
#import "parts.typ": *

#let report = json("content.json")
#let MOST_NAMES_IN_A_CONCLUSION = 8
#let case = "Case " + report.number
#let subtitle = case + if report.title != "" { " · " + report.title }
// A loose page of a draft must not pass for the report.
#let running = if report.draft { "Draft: not issued · " } + "Footwear report · " + case
#let banners = if report.draft { ("Draft: not issued",) } + report.warnings
#show: framed.with("Footwear report", subtitle, running, banners)

#let named(number) = {
  let candidate = report.designs.at(number - 1).comparisons.first().about
  if candidate.names == () [no make or model is recorded (#candidate.label)] else {
    some(candidate.names, MOST_NAMES_IN_A_CONCLUSION)
  }
}

// A long note may run on, rather than push its conclusion off the first page.
#let kept = together.with(tallest: 70mm)
#let conclusion(finding) = kept(beside(finding.picture, none, width: 30mm, height: 36mm, {
  par(text(fill: ACCENT, strong(finding.mark)))
  if finding.wording == "" {
    par[The examiner has recorded no conclusion on this mark's design.]
    if finding.designs != () { par[These designs were shortlisted:] }
  } else {
    par(text(size: 12pt, finding.wording))
  }
  list(..finding.designs.map(number => [Design #number: #strong(named(number))]))
  if finding.links != () {
    par[It has #counted(finding.links.len(), "confirmed link"), listed under Links.]
  }
  if finding.concluded != "" { par(quiet[Concluded by #finding.concluded]) }
  signed(finding.reasons)
}))

#facts(report.facts)

= Conclusion
#shoe-conclusions(report.shoes)
#let of-design = report.findings.filter(finding => finding.is_about_its_design)
#of-design.map(conclusion).join()
#if report.marks_left_out > 0 [
  This report does not cover #counted(report.marks_left_out, "other mark") of the case.
]

#if of-design != () or report.searches != () {
  block(width: 100%, fill: TINT, inset: 3mm, breakable: false, caution)
}

#if report.notes != () [
  == Examiner's notes
  #signed(report.notes)
]
#if report.review_note != "" [
  == Reviewer's comment
  #typed(report.review_note)
]

#shoe-workings(report.shoes)

#let searched(comparison) = {
  aligned(comparison)
  par(quiet(comparison.remark))
}

#for design in report.designs {
  let (first, ..others) = design.comparisons
  together[
    #if design.number == 1 [= The shoes]
    == Design #design.number: #first.about.label
    #footwear(first.shoes)
    #if first.shoes.all(shoe => shoe.upper == none) {
      par(quiet[The library has no picture of the upper.])
    }
    #searched(first)
  ]
  others.map(other => together(searched(other))).join()
}

#for (place, comparison) in report.impressions.enumerate() {
  together[
    #if place == 0 [
      = Test impressions
      The examiner shortlisted these. This earlier alignment stretched each impression to fit the
      mark, so it shows nothing about size, and the software draws no conclusion from it.
    ]
    == #comparison.about.label
    #aligned(comparison)
  ]
}

#let links = report.findings.map(finding => finding.links).flatten()
#if links != () {
  together[
    = Links
    An examiner has confirmed that the design of each of these is similar to the mark's. That does
    not show that one shoe, or one person, made both. Other cases and known shoes have their own
    records: ask the footwear unit for them by these numbers.
    #listing(
      (Mark: 2fr, "Linked to": 2.4fr, "Confirmed by": 2.2fr, "How common the design seemed when this was proposed": 3fr),
      links.map(it => (it.mark, [#it.other \ #quiet(it.reference)], it.confirmed, it.commonness)),
    )
  ]
}

#let measured = report.findings.filter(finding => finding.lengths != ())
#if measured != () [
  = Measurements
  #for finding in measured [
    *#finding.mark* · #finding.scale
    #enum(..finding.lengths)
  ]
]

#if report.searches != () [
  #new-page
  = Appendix: searches
  This is the software's working, and is no part of the conclusion. A candidate that was not
  examined is neither suggested nor excluded.
]
#for search in report.searches [
  == #search-title(search)
  #workings(search)
  #listing(
    (Rank: 11mm, "Candidate, and any note on it": 1fr, Score: 30mm, Decision: 24mm),
    search.listed.map(it => (
      it.rank,
      names(it).join("; ") + emph(signed(it.notes)),
      scored(it),
      DECISIONS.at(it.decision),
    )),
  )
  #search.shown.map(illustrated).join()
]

= Appendix: method and records
#listing(
  ("Mark, and its file's SHA-256": 100mm, "Preparation, as it is now shown": 1fr),
  report.findings.map(it => ([#it.mark \ #code(it.sha256)], it.steps.join(". ", default: "None"))),
)
#if report.searches != () { method(report.searches) }

The case log had #report.log.entries entries, the last with hash \ #code(report.log.last_hash)

#if report.log.reviewed_hash != none [
  The review is of the findings at hash \ #code(report.log.reviewed_hash)
]

#if not report.log.intact [*The log does not verify.*]
#true-size(report.true_size)
#shoe-sheets(report.shoes)
