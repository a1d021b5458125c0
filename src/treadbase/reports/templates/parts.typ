// What several documents say in the same way.

#import "pdf.typ": *

#let MOST_FILES = 12
#let PRINTS = (photo: "Print predicted from the photo", print: "Lab print")
#let DECISIONS = (open: "Not examined", noted: "Noted", shortlisted: "Shortlisted", excluded: "Excluded")

#let caution = [
  Many shoes, and copies of them, share one design. A similar design is a lead: it does not show
  that any one shoe made a mark, and says nothing of a shoe's size.
]

// Each person's own words, above their name.
#let signed(entries) = for entry in entries {
  block(sticky: true, typed(entry.text))
  block(above: 0.6em, quiet("Written by " + entry.by))
}

#let counted(count, noun) = str(count) + " " + noun + if count != 1 { "s" }

#let some(items, most, separator: "; ") = {
  items.slice(0, calc.min(most, items.len())).join(separator)
  if items.len() > most { " and " + str(items.len() - most) + " more" }
}

#let versions(parts) = parts.pairs().map(((part, it)) => (upper(part.first()) + part.slice(1), it))
#let names(candidate) = if candidate.names == () { (candidate.label,) } else { candidate.names }
#let scored(candidate) = (candidate.score, candidate.lead).filter(part => part != "").join(", ")

// Every make and model of a design, and the uppers of those that have a picture.
#let footwear(shoes) = {
  let named = shoes.filter(shoe => shoe.name != "").map(shoe => shoe.name)
  let pictured = shoes.filter(shoe => shoe.upper != none)
  if named.len() > 1 { par[This design is listed as: #named.join("; ").] }
  if pictured != () {
    let caption(shoe) = if shoe.name == "" { "The upper" } else { shoe.name }
    strip(pictured.map(shoe => (shoe.upper, caption(shoe))), columns: 4, height: 32mm)
  }
}

// A reference beside each mark, turned toe up, and laid over it.
#let aligned(comparison) = {
  let plates = ()
  if comparison.photo != none { plates.push((comparison.photo, "Photo of the sole")) }
  if comparison.print != none {
    plates.push((comparison.print, PRINTS.at(comparison.kind, default: "Test impression")))
  }
  let indent = plates.len()
  for (name, overlay) in comparison.overlays {
    while calc.rem(plates.len(), 5) != indent { plates.push(none) }
    plates.push((overlay.mark, [#name, aligned]))
    plates.push((overlay.both, {
      "Print in orange, resized to fit"
      if overlay.mirrored { ", mirrored" }
      if overlay.nudged { ", adjusted by hand" }
    }))
    if overlay.maps != none {
      let red = if overlay.shows_contradiction { ", contradiction in red" }
      plates.push((overlay.maps, "Agreement in blue" + red))
    }
  }
  strip(plates, height: 72mm)
  signed(comparison.about.notes)
  par(quiet[From #some(comparison.files, MOST_FILES, separator: ", ")])
}

#let illustrated(comparison) = together[
  == Candidate #comparison.about.rank: #comparison.about.label
  #if comparison.about.score != "" { par[Score #scored(comparison.about)] }
  #footwear(comparison.shoes)
  #aligned(comparison)
]

#let search-title(search) = [
  Search #search.number: #search.marks.map(mark => mark.name).join(" + ")
]

// What was searched, how it was prepared, and what the software made of it.
#let workings(search) = {
  for mark in search.marks {
    let steps = if mark.steps == () { "None: searched as received" } else { enum(..mark.steps) }
    let about = (("File", mark.name), ("SHA-256", code(mark.sha256)), ("Scale", mark.scale))
    about.push(("Recipe", steps))
    if mark == search.marks.last() {
      about.push(("Searched", search.searched))
      about += versions(search.versions)
      about.push(("Indication", (search.verdict, ..search.notes).join(" ")))
    }
    beside(mark.picture, "As searched; any veiled part was not used", facts(about))
  }
}

#let method(searches) = [
  The software lays each reference's print on the mark, and scores how alike they are. A score is
  the number of standard deviations above what unrelated designs get for the same mark. It is not a
  probability, and the software's indication is not a conclusion. A print predicted from a photo
  may differ from what the shoe leaves. A step marked automatic was proposed by the software, and
  was not made by an examiner.

  To repeat a search, save its recipe as a file, and run
  #code("treadbase search LIBRARY MARK --recipe FILE"). This PDF holds each recipe as an attachment.

  #for search in searches {
    for (number, mark) in search.marks.enumerate(start: 1) {
      attach("search-" + str(search.number) + "-recipe-" + str(number) + ".json", mark.recipe)
      par[#quiet[Search #search.number, #mark.name] \ #code(mark.recipe)]
    }
  }
]

#let true-size(marks) = {
  for drawn in marks.filter(drawn => drawn.sheets == ()) {
    par[
      #drawn.mark has no usable scale that a person has set or confirmed, so it is not shown at true
      size.
    ]
  }
  for drawn in marks {
    for piece in drawn.sheets {
      let advice = ". Print at 100%, not fitted to the page: each bar must measure 10 cm. "
      sheet(drawn.mark, "At true size, " + piece.place + advice + drawn.scale + ".", piece)
    }
  }
}
