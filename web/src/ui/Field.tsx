import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props {
  label: string;
  name: string;
  hint?: ComponentChildren;
  initial?: string;
  placeholder?: string;
  required?: boolean;
  type?: "password" | "multiline";
  /** Makes the field a choice among these pairs of a value and its text. */
  options?: (readonly [string, string])[];
  suggestions?: string[];
}

export function Field({ label, name, hint, initial, placeholder, required, type, options, suggestions }: Props) {
  const id = useId();
  const common = { id, name, required, "aria-describedby": hint ? `${id}-hint` : undefined };
  const text = {
    ...common,
    placeholder,
    defaultValue: initial,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  } as const;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...common}>
          {options.map(([value, shown]) => (
            <option key={value} value={value} selected={value === initial}>
              {shown}
            </option>
          ))}
        </select>
      ) : type === "multiline" ? (
        <textarea {...text} rows={5} />
      ) : (
        <input {...text} type={type ?? "text"} list={suggestions && `${id}-list`} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
