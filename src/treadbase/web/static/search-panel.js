import { get, send } from "./api.js";
import { busy, button, choice, field, h } from "./dom.js";

// `saved` resolves once the recipe's last change has been stored.
export async function searchPanel(record, mark, saved) {
  const brands = Object.fromEntries([["", "Any"], ...(await get("brands")).map((name) => [name, name])]);
  const brand = choice(brands, ""), where = h("input", { placeholder: "category=boot", pattern: ".+=.+" });
  const filters = h("div", {}, field("Brand", brand), field("Only where", where));
  const scopes = { library: "The library", cases: "Other cases' marks", impressions: "Test impressions" };
  const scope = choice(scopes, "library", (value) => { filters.hidden = value !== "library"; });
  const others = record.marks.filter((other) => other.role === "mark" && other.id !== mark)
    .map((other) => h("label.clip", {}, h("input", { type: "checkbox", value: other.id }), " ", other.name));

  const start = button("Search", () => where.reportValidity() && busy(start, "Searching", async () => {
    await saved();
    const [, name, text] = where.value.match(/(.+?)=(.+)/) ?? [];
    const search = await send("POST", `cases/${record.id}/searches`, {
      marks: [mark, ...others.filter((label) => label.control.checked).map((label) => +label.control.value)],
      scope: scope.value,
      where: { ...(brand.value && { brand: brand.value }), ...(name && { [name]: text }) },
    });
    location.hash = `#/cases/${record.id}/searches/${search.id}`;
  }), { style: ".primary.wide", key: "Ctrl+Enter" });

  return h(".foot", {}, field("Search in", scope), filters,
    others.length > 0 && h("details", {}, h("summary", {}, "With other marks of this shoe"), others), start);
}
