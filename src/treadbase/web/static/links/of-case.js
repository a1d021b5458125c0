// The links of one case or known shoe.

import { stored } from "../core/store.js";
import { tableView } from "../core/table.js";
import { h } from "../core/view.js";
import { addressOfLink, circumstancesOf, decisionTag, doubtTag, endLink } from "./records.js";

/** @import { Screen } from "../core/screen.js" */
/** @import { Link } from "./records.js" */

/**
 * @param {Screen} screen
 * @param {number} id the case's
 */
export async function linksSection(screen, id) {
  const path = `links?case=${id}&limit=1000`;
  await screen.watch(path);
  /** @param {Link} link */
  const other = ({ ends }) => ends.find((end) => end.case !== id) ?? ends[1];

  return () => {
    /** @type {Link[]} */
    const links = stored(path).filter((/** @type {Link} */ link) => !link.withdrawn);
    const table = tableView(links, {
      Of: ({ ends }) => ends.find((end) => end.case === id)?.label,
      With: (link) => endLink(other(link)),
      Offence: (link) => circumstancesOf(other(link)),
      Design: ({ design }) => design,
      Decision: (link) => [
        decisionTag(link.decision),
        link.decision !== "proposed" && ` by ${link.examiner}`,
        doubtTag(link),
      ],
      "": ({ id, decision, series }) =>
        h(
          ".actions",
          {},
          h("a", { href: addressOfLink(id, decision) }, "Compare"),
          series && h("a", { href: `#/series/${series}` }, "Series"),
        ),
    });
    return links.length > 0 && h("section.links", {}, h("h2", {}, "Links"), table);
  };
}
