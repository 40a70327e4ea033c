import { ChartColumn, ListTree, Moon, Rows3, Server, Sun } from "lucide-react";
import { useLayoutEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Overview, Problem } from "../api/types";
import { Badge } from "../components/Badge";
import logo from "./logo.svg";

const SCREENS = [
  { path: "/", name: "Fleet", icon: Server },
  { path: "/queues", name: "Queues", icon: ListTree },
  { path: "/jobs", name: "Jobs", icon: Rows3 },
  { path: "/usage", name: "Usage", icon: ChartColumn },
];

function ThemeSwitch() {
  const [chosen, setChosen] = useState(localStorage.getItem("kferry-theme"));
  useLayoutEffect(() => {
    if (!chosen) return;
    document.documentElement.dataset.theme = chosen;
    localStorage.setItem("kferry-theme", chosen);
  }, [chosen]);
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const other = isDark ? "light" : "dark";
  return (
    <button
      className="icon"
      aria-label={`Use the ${other} theme`}
      title={`Use the ${other} theme`}
      onClick={() => setChosen(other)}
    >
      {isDark ? <Sun size={16} /> : <Moon size={16} />}
    </button>
  );
}

function Connection({ isLoaded, problem }: { isLoaded: boolean; problem?: Problem }) {
  if (problem)
    return <Badge tone="bad">{problem.kind === "Forbidden" ? "Forbidden" : "Disconnected"}</Badge>;
  return isLoaded ? <Badge tone="good">Live</Badge> : <Badge>Connecting</Badge>;
}

export function TopBar({ overview, problem }: { overview?: Overview; problem?: Problem }) {
  const [location] = useLocation();
  const viewer = overview?.viewer;
  return (
    <header className="top-bar">
      <span className="brand">
        <img src={logo} alt="" width={24} height={24} />
        kferry
      </span>
      <nav aria-label="Screens">
        {SCREENS.map(({ path, name, icon: Icon }) => (
          <Link
            key={path}
            href={path}
            aria-current={`/${location.split("/")[1]}` === path ? "page" : undefined}
          >
            <Icon size={16} />
            {name}
          </Link>
        ))}
      </nav>
      {viewer && (
        <span className="viewer" title={`${viewer.user} on ${viewer.server}`}>
          <b>{viewer.user}</b> {viewer.server.replace("https://", "")}
        </span>
      )}
      <Connection isLoaded={Boolean(overview?.fleet)} problem={problem} />
      <ThemeSwitch />
    </header>
  );
}
