// Searches that belong to no case. The content is gathered by search_report.py.

#import "parts.typ": *

#let report = json("content.json")
#let title = "Footwear design search"
#let banners = (report.banner,).filter(banner => banner != "")
#show: framed.with(title, none, title + " · " + report.made, banners)

Made #report.made. *No examiner has checked these candidates, and they are not a conclusion.*
#caution

#for (place, search) in report.searches.enumerate() [
  #if place > 0 { new-page }
  = #search-title(search)
  #workings(search)
  #search.shown.map(illustrated).join()
  #let rest = search.listed.slice(search.shown.len())
  #if rest != () [
    == Further candidates
    #listing(
      (Rank: 12mm, Design: 1fr, Score: 50mm),
      rest.map(candidate => (candidate.rank, names(candidate).join("; "), scored(candidate))),
    )
  ]
]

= Method
#method(report.searches)
#true-size(report.true_size)
