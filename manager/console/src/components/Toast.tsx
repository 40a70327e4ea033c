// Says briefly that a change was made.
import { CircleCheck } from "lucide-react";
import { createContext, useContext, useEffect, useState, type ReactNode } from "react";

const Context = createContext<(text: string) => void>(() => {});

export const useToast = () => useContext(Context);

export function Toasts({ children }: { children: ReactNode }) {
  const [text, setText] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setText(""), 6000);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <Context value={setText}>
      {children}
      <div aria-live="polite">
        {text && (
          <p className="toast">
            <CircleCheck size={16} />
            {text}
          </p>
        )}
      </div>
    </Context>
  );
}
