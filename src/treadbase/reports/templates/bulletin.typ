// A page on a series. The content is gathered by bulletin.py.

#import "parts.typ": *

#let series = json("content.json")
#let running = "Footwear bulletin · " + series.name + " · Made " + series.made
#show: framed.with("Footwear bulletin", series.name, running, ())
#set text(size: 10pt)
#show heading: set block(above: 4mm, below: 2.2mm)

#let cases = series.cases.len()
#let span = if series.dates.len() > 1 [, from #series.dates.first() to #series.dates.last(),]
#let fact(name, words) = if words not in (none, "") { ((name, typed(words)),) }

*Marks in #counted(cases, "case")#span have been linked by their design.* #caution

#facts((
  ..fact("Footwear", series.names.join("; ", default: "No make or model is suggested.")),
  ..fact("How common", series.commonness),
  ..fact("Linked to", series.known_shoes.join(", ")),
  ..fact("Confirmed", series.confirmed_by.join(", ")),
  ..fact("Note", series.note),
))

#let shoes = series.uppers.map(shoe => (shoe.upper, shoe.name))
#if series.sole != none { shoes.push((series.sole, "The design")) }
#if shoes != () [
  == The shoes
  #strip(shoes, height: if cases > 6 { 26mm } else { 38mm })
]

== The marks#if series.marks.len() < series.mark_count [: #series.marks.len() of #series.mark_count]
#strip(
  series.marks.map(((place, picture)) => (picture, [*#place* · #series.cases.at(place - 1).at(2)])),
  columns: calc.max(6, series.marks.len()),
  height: if cases > 6 { 38mm } else { 52mm },
)

== The cases
#listing(("": 8mm, Date: 22mm, Case: 3fr, Offence: 3fr, Place: 4fr), series.cases)
