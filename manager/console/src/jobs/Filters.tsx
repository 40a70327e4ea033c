import { Search } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import type { Job } from "../api/jobList";
import { Select } from "../components/Select";
import { useAddress } from "../components/useAddress";
import { capitalized } from "../format";
import { FIELDS, groupingIn, valuesOf } from "./listing";

export function Filters({ jobs, hasNamespaces }: { jobs: Job[]; hasNamespaces: boolean }) {
  const [params, change] = useAddress();
  const search = useRef<HTMLInputElement>(null);
  const choices = useMemo(
    () =>
      FIELDS.filter((field) => hasNamespaces || field !== "namespace").map((field) => ({
        field,
        values: valuesOf(jobs, field),
      })),
    [jobs, hasNamespaces],
  );
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).closest("dialog, [type=search]")) return;
      event.preventDefault();
      search.current?.select();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <div className="toolbar" role="search">
      <label className="search">
        <Search size={16} />
        <input
          ref={search}
          type="search"
          aria-label="Search jobs"
          placeholder="Search jobs"
          value={params.get("q") ?? ""}
          onChange={(event) => change({ q: event.target.value }, true)}
          onKeyDown={(event) => {
            if (event.key !== "ArrowDown") return;
            event.preventDefault();
            document.querySelector<HTMLElement>("[role=grid]")?.focus();
          }}
        />
        <kbd>/</kbd>
      </label>
      {choices.map(({ field, values }) => (
        <Select
          key={field}
          label={capitalized(field)}
          value={params.get(field) ?? ""}
          options={[["", "All"], ...values]}
          onChange={(value) => change({ [field]: value })}
        />
      ))}
      <Select
        label="Group by"
        value={groupingIn(params) ?? ""}
        options={[["", "Nothing"], ...choices.map((each) => each.field)]}
        onChange={(group) => change({ group, open: "" })}
      />
    </div>
  );
}
