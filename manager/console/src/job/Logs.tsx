import { ScrollText } from "lucide-react";
import { useLayoutEffect, useMemo, useRef } from "react";
import type { Input } from "../api/client";
import { Badge } from "../components/Badge";
import { CopyButton } from "../components/Command";
import { Select } from "../components/Select";
import { Empty, Failed, Warning } from "../components/States";
import { useAddress } from "../components/useAddress";
import { usePods } from "./Pods";
import { plainText, useLog } from "./useLog";

function Output({ text }: { text: string }) {
  const box = useRef<HTMLPreElement>(null);
  // It stays at the end, unless the reader has scrolled up.
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text]);
  return (
    <pre
      ref={box}
      className="log"
      role="log"
      aria-label="Log"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {text}
    </pre>
  );
}

function Followed({ input }: { input: Input }) {
  const { text: raw, remark, ended, problem } = useLog(input);
  const text = useMemo(() => plainText(raw), [raw]);
  if (problem && !text) return <Failed problem={problem} />;
  if (!text)
    return (
      <Empty icon={ScrollText} title={ended ? "It printed nothing" : "No output yet"}>
        {!ended && <p>Lines appear here as they are printed.</p>}
        {remark && <p className="cause">{remark}</p>}
      </Empty>
    );
  return (
    <>
      {problem && <Warning>{problem.message}</Warning>}
      <Output text={text} />
      <footer className="card-footer">
        <span className="row">
          {!problem && (
            <Badge tone={ended ? "neutral" : "busy"}>{ended ? "Ended" : "Following"}</Badge>
          )}
          <span className="muted">{remark}</span>
        </span>
        <CopyButton text={text} label="Copy the log" />
      </footer>
    </>
  );
}

export function Logs({ input }: { input: Input }) {
  const [params, change] = useAddress();
  const pod = params.get("pod") ?? "";
  const container = params.get("container") ?? "";
  const pods = usePods(input).data?.pods ?? [];
  const chosen = pods.find((each) => each.name === pod) ?? pods[0];
  return (
    <>
      <div className="toolbar">
        <Select
          label="Pod"
          value={pod}
          options={[["", "Follow the job"], ...pods.map((each) => each.name)]}
          onChange={(name) => change({ pod: name, container: "" }, true)}
        />
        <Select
          label="Container"
          value={container}
          options={[
            ["", "Default"],
            ...(chosen?.initContainers ?? []),
            ...(chosen?.containers ?? []),
          ]}
          onChange={(name) => change({ container: name }, true)}
        />
      </div>
      <div className="card fill">
        <Followed key={`${pod}/${container}`} input={{ ...input, pod, container }} />
      </div>
    </>
  );
}
