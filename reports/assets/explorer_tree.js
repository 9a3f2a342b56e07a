// A pane of rows that open and close, for the mouse and the keyboard.

/**
 * @typedef {object} RowText
 * @property {string} name
 * @property {string} hint
 * @property {string} value
 * @property {number} share From 0 to 1, or NaN.
 * @property {boolean} faint
 *
 * @typedef {object} TreeSource
 * @property {(id: number) => RowText} describe
 * @property {(id: number) => number} weigh Heavier siblings come first.
 * @property {() => void} changed
 */

class TreePane {
    /**
     * @param {HTMLElement} parent
     * @param {string} label
     * @param {Cell[]} parents
     * @param {TreeSource} source
     */
    constructor(parent, label, parents, source) {
        this.parents = parents;
        this.source = source;
        this.selected = 0;
        /** @type {Set<number>} */
        this.open = new Set();
        /** @type {Set<number> | null} If set, the only rows that show. */
        this.only = null;
        /** @type {Set<number>} */
        this.marked = new Set();
        /** @type {number[]} */
        this.visible = [];
        /** @type {Map<Cell, number[]>} */
        this.children = new Map();
        parents.forEach((above, id) => this.children.set(above, [...this.below(above), id]));
        this.list = add(parent, "div", "ex-tree");
        this.list.tabIndex = 0;
        this.list.setAttribute("role", "tree");
        this.list.setAttribute("aria-label", label);
        this.list.addEventListener("keydown", (event) => this.press(event));
    }

    /** @param {Cell} id @returns {number[]} */
    below(id) {
        return this.children.get(id) ?? [];
    }

    /** @param {number} id @returns {number[]} Nearest first. */
    above(id) {
        const chain = [];
        for (let at = this.parents[id]; at !== null; at = this.parents[at]) chain.push(at);
        return chain;
    }

    /** @param {number} id */
    select(id) {
        this.selected = id;
        this.source.changed();
    }

    /** @param {number} id */
    toggle(id) {
        if (!this.open.delete(id) && this.below(id).length > 0) this.open.add(id);
        this.select(id);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const id = this.selected;
        const place = this.visible.indexOf(id);
        const isOpen = this.open.has(id);
        if (event.key === "ArrowDown" || (event.key === "ArrowRight" && isOpen))
            this.select(this.visible[place + 1] ?? id);
        else if (event.key === "ArrowUp")
            this.select(this.visible[place - 1] ?? id);
        else if (event.key === "ArrowLeft" && !isOpen)
            this.select(this.parents[id] ?? id);
        else if (["ArrowLeft", "ArrowRight", "Enter", " "].includes(event.key))
            this.toggle(id);
        else
            return;
        event.preventDefault();
    }

    /** @param {number} id @param {number} depth */
    drawRow(id, depth) {
        const text = this.source.describe(id);
        const row = add(this.list, "div", text.faint ? "ex-row ex-faint" : "ex-row");
        row.title = text.hint;
        row.setAttribute("role", "treeitem");
        row.setAttribute("aria-level", String(depth + 1));
        row.setAttribute("aria-selected", String(id === this.selected));
        row.addEventListener("click", () => this.select(id));
        const handle = add(row, "span", "ex-handle");
        handle.style.marginLeft = `${Math.min(depth, 8) * 11 + Math.min(depth, 30) * 2}px`;
        if (this.below(id).length > 0) {
            row.setAttribute("aria-expanded", String(this.open.has(id)));
            handle.addEventListener("click", (event) => {
                event.stopPropagation();
                this.toggle(id);
            });
        }
        // Long names differ at their ends, so the middle gives way.
        const name = add(row, "span", this.marked.has(id) ? "ex-name ex-found" : "ex-name");
        const letters = [...text.name];
        const tail = letters.splice(letters.length > 24 ? -9 : letters.length);
        add(name, "span", "", letters.join(""));
        add(name, "span", "", tail.join(""));
        add(row, "span", "ex-value", text.value);
        const bar = add(row, "span", "ex-bar");
        if (text.share >= 0)
            add(bar, "i").style.width = `${100 * Math.min(text.share, 1)}%`;
        else
            bar.style.visibility = "hidden";
    }

    /** @param {Cell} parent @param {number} depth */
    drawBelow(parent, depth) {
        const ids = this.below(parent).filter((id) => this.only?.has(id) ?? true);
        for (const id of ids.sort((a, b) => this.source.weigh(b) - this.source.weigh(a))) {
            this.visible.push(id);
            this.drawRow(id, depth);
            if (this.open.has(id)) this.drawBelow(id, depth + 1);
        }
    }

    draw() {
        const scrolled = this.list.scrollTop;
        this.visible = [];
        this.list.replaceChildren();
        this.drawBelow(null, 0);
        this.list.scrollTop = scrolled;
        const row = this.list.children[this.visible.indexOf(this.selected)];
        if (row instanceof HTMLElement) {
            const lowest = row.offsetTop + row.offsetHeight - this.list.clientHeight;
            this.list.scrollTop = Math.min(Math.max(scrolled, lowest), row.offsetTop);
        }
    }
}
