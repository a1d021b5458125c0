// How the parts of a document lie on paper.

#let settings = json("settings.json")
#let (INK, ACCENT, QUIET) = (rgb("#182026"), rgb("#1d4166"), rgb("#55626b"))
#let (RULE, TINT, WARNING) = (0.5pt + rgb("#c5cdd2"), rgb("#eef2f6"), rgb("#fdf0d5"))
// Any other script finds a font by itself, but Devanagari would find Typst's one for mathematics.
#let FONTS = ("Libertinus Serif", "Nirmala UI", "Noto Sans Devanagari", "Kohinoor Devanagari")
#let TEXT_WIDTH = 180mm
#let RIGHT_TO_LEFT = regex(`^\P{L}*[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]`.text)
// A word this long, such as a path, may break anywhere. Else it would run off the page.
#let LONG_WORD = regex(`[^ \n]{24,}`.text)

#let quiet(body) = text(size: 8.5pt, fill: QUIET, body)
#let code(words) = text(font: "DejaVu Sans Mono", size: 7pt, words)
#let banner(body) = block(width: 100%, fill: WARNING, inset: 2.5mm, strong(body))
#let new-page = pagebreak(weak: true)
#let attach(name, words) = pdf.attach(name, bytes(words))

// As much of the words as fits in so many lines.
#let fitted(words, lines: 1) = layout(room => {
  let most = measure(range(lines).map(_ => "X").join("\n")).height + 0.5em.to-absolute()
  let letters = words.replace("\n", " ").clusters()
  let cut(count) = letters.slice(0, count).join() + if count < letters.len() { "…" }
  let fits(count) = measure([#cut(count)], width: room.width).height <= most
  let (low, high) = (0, calc.min(letters.len(), 400 * lines))
  if fits(high) { low = high }
  while high - low > 1 {
    let middle = calc.quo(low + high, 2)
    if fits(middle) { low = middle } else { high = middle }
  }
  cut(low)
})

// What somebody typed, with each paragraph in the direction of its own script.
#let typed(words) = for line in words.split("\n").filter(line => line.trim() != "") {
  set text(dir: if RIGHT_TO_LEFT in line { rtl } else { ltr })
  block(width: 100%, spacing: 0.8em, line)
}

// Typst reads only text from memory, so a picture arrives inside an SVG. It is not resampled.
#let sized(picture, width, height) = {
  let size = "width='" + str(picture.width_px) + "' height='" + str(picture.height_px) + "'"
  let inner = "<image " + size + " href='" + picture.uri + "'/>"
  let svg = "<svg xmlns='http://www.w3.org/2000/svg' " + size + ">" + inner + "</svg>"
  image(bytes(svg), format: "svg", width: width, height: height, fit: "stretch")
}

// The largest size of a picture that fits in a width and a height.
#let within(picture, width, height) = {
  let pixel = calc.min(width / picture.width_px, height / picture.height_px)
  (picture.width_px * pixel, picture.height_px * pixel)
}

#let plate(picture, caption, width, height) = block(width: width, breakable: false, {
  let shown = sized(picture, ..within(picture, width, height))
  block(height: height, align(bottom, block(stroke: RULE, outset: 0.25pt, shown)))
  set par(leading: 0.45em, spacing: 0.45em)
  if caption != none { block(above: 1.5mm, text(size: 8pt, fill: QUIET, caption)) }
})

// Rows of (picture, caption). A `none` leaves its place empty.
#let strip(plates, columns: 5, height: 64mm) = {
  let gap = 3mm
  let width = (TEXT_WIDTH - gap * (columns - 1)) / columns
  let pictures = plates.filter(cell => cell != none).map(cell => cell.first())
  let heights = pictures.map(picture => within(picture, width, height).last())
  let cells = plates.map(cell => if cell != none { plate(..cell, width, calc.max(..heights)) })
  grid(columns: (width,) * columns, gutter: gap, ..cells)
}

#let beside(picture, caption, body, width: 45mm, height: 62mm) = grid(
  columns: (width, 1fr),
  gutter: 5mm,
  plate(picture, caption, ..within(picture, width, height)), body,
)

#let facts(pairs) = grid(
  columns: (20mm, 1fr),
  row-gutter: 2.2mm,
  ..pairs.map(((name, fact)) => (text(fill: QUIET, name), [#fact])).flatten(),
)

// Kept on one page, unless it would leave much of the last one empty.
#let together(body, tallest: 150mm) = context {
  let is-long = measure(body, width: TEXT_WIDTH).height > tallest
  block(width: 100%, breakable: is-long, spacing: 6mm, body)
}

// `columns` gives each heading its width.
#let listing(columns, rows) = {
  set text(size: 9pt)
  table(
    columns: columns.values(),
    stroke: (x, y) => (bottom: RULE),
    fill: (x, y) => if y == 0 { TINT },
    inset: (x: 1.5mm, y: 1.4mm),
    table.header(..columns.keys().map(strong)),
    ..rows.flatten().map(cell => [#cell]),
  )
}

// Each part is placed at a fixed spot on a page of its own, so no text can move or shrink another.
#let sheet(title, caption, piece) = page({
  let bar(direction, width, height) = stack(dir: direction, ..range(10).map(n => {
    rect(width: width, height: height, stroke: 0.3pt, fill: if calc.even(n) { black })
  }))
  place(block(width: 100%, strong(fitted(title))))
  place(dy: 5mm, block(width: 100%, quiet(fitted(caption, lines: 2))))
  place(dy: 15mm, bar(ltr, 1cm, 2mm))
  place(dx: -5mm, dy: 20mm, bar(ttb, 2mm, 1cm))
  place(dy: 20mm, sized(piece.picture, piece.width_cm * 1cm, piece.height_cm * 1cm))
})

// `running` is at the foot of every page, so that a loose one can be put back.
#let framed(title, subtitle, running, banners, body) = {
  let (paper, width) = (a4: ("a4", 210mm), letter: ("us-letter", 8.5in)).at(settings.paper)
  let footer = context quiet(grid(
    columns: (1fr, auto),
    gutter: 8mm,
    fitted(running), [Page #counter(page).display("1 of 1", both: true)],
  ))
  set document(title: title)
  set page(paper: paper, margin: (x: (width - TEXT_WIDTH) / 2, top: 15mm, bottom: 20mm))
  set page(footer: footer)
  set text(font: FONTS, size: 10.5pt, fill: INK, ligatures: false)
  set par(leading: 0.55em, spacing: 0.95em)
  show LONG_WORD: word => word.text.clusters().join(box())
  show heading: set text(fill: ACCENT)
  show heading.where(level: 1): it => block(
    width: 100%,
    above: 7mm,
    below: 3.5mm,
    inset: (bottom: 1.8mm),
    stroke: (bottom: 0.8pt + ACCENT),
    sticky: true,
    text(size: 14pt, it.body),
  )
  show heading.where(level: 2): set text(size: 11.5pt)
  show heading.where(level: 2): set block(above: 5mm, below: 3mm)

  block(below: 5mm, text(size: 22pt, weight: "bold", fill: ACCENT, title))
  if subtitle != none { block(below: 5mm, text(size: 13pt, subtitle)) }
  banners.map(banner).join()
  if settings.lacks_fonts {
    par(quiet[This computer has no font for some characters, so it gives their Unicode numbers.])
  }
  body
}
