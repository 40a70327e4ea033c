import type { Use } from "../api/types";
import { amount, byResource } from "../format";

export function UseByFlavor({ use }: { use: Use[] }) {
  const flavors = Map.groupBy(
    use.filter((each) => each.reserved > 0),
    (each) => each.flavor,
  );
  if (flavors.size === 0) return <p className="muted">Nothing is in use.</p>;
  return (
    <ul className="flavors">
      {[...flavors].map(([flavor, amounts]) => (
        <li key={flavor}>
          <span className="tag">{flavor}</span>
          <span>
            {amounts
              .sort((a, b) => byResource(a.resource, b.resource))
              .map((each) => `${amount(each.reserved, each.resource)}\u00a0${each.resource}`)
              .join(" · ")}
          </span>
        </li>
      ))}
    </ul>
  );
}
