# The working-set estimator: the logger's own objects, and those of this folder.
NATIVE_FILES += $(BUILD)/libwse.so

WSE_OBJECTS := $(patsubst %,$(OBJECTS)/%.o,$(wildcard wse/*.c wse/*.S))

$(OBJECTS)/wse/%.o: wse/%
	@mkdir -p $(@D)
	$(COMPILE_PRELOAD) -c $< -o $@

$(BUILD)/libwse.so: $(PRELOAD_OBJECTS) $(WSE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK_PRELOAD) -o $@

-include $(WSE_OBJECTS:.o=.d)
