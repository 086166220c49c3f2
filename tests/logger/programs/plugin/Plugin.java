public class Plugin {
    private static native void run();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        run();
        System.out.println("done");
    }
}
