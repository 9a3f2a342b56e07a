// A click on a cell of the correlation matrix shows that pair's scatter plot.
document.addEventListener("click", /** @param {MouseEvent} event */ (event) => {
    const cell = event.target instanceof Element ? event.target.closest("[data-pair]") : null;
    const pair = cell?.getAttribute("data-pair") ?? "";
    if (!cell || !document.querySelector(`[data-pairs~="${pair}"]`)) return;
    document.querySelector("[data-pair].chosen")?.classList.remove("chosen");
    cell.classList.add("chosen");
    document.querySelectorAll("[data-pairs]").forEach((figure) => {
        const pairs = (figure.getAttribute("data-pairs") ?? "").split(" ");
        figure.toggleAttribute("hidden", !pairs.includes(pair));
    });
});
