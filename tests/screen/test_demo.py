from ..support.screen import opened


async def test_the_hunt(supplier_quotes, look):
    async with opened(guided=True) as screen:
        await look(screen, "1-start")
        await screen.press("c")
        assert "4,048 EUR" in screen.text and "2/5" in screen.text
        await screen.press("w")
        await look(screen, "2-why", wide=False)
        await screen.press("enter")
        assert "Copywriter" in screen.text and "made it up" in screen.text
        await look(screen, "3-trail", light=True, wide=False)
        await screen.press("enter")
        assert "3/5" in screen.text
        await look(screen, "4-origin")
        await screen.press("d", "up", "enter")
        assert "paused before delegation → Tax Expert" in screen.lines[0] and "4/5" in screen.text
        await look(screen, "5-redirected", wide=False)
        await screen.press("c")
        assert "4,379.20" in screen.text and "5/5" in screen.text
        await screen.press("D")
        await look(screen, "6-confirmed", wide=False)
        await screen.press("escape")
        assert "Found, fixed and confirmed" in screen.text
